"""Real questions, each answered by one call of `read_reports`."""

import json
from datetime import date, timedelta

import pytest

from surefoot.report_keeper.graph import graph
from surefoot.report_keeper.options import KeeperOptions
from surefoot.testing import Call
from tests.report_keeper.support import days_ago
from tests.support import answer, size_of

TODAY = date(2025, 4, 16)  # a Wednesday


@pytest.fixture
def person(folder, monkeypatch):
    monkeypatch.setattr(KeeperOptions, "today", lambda _: TODAY)
    return folder


def write(person, vertical, on, text):
    path = person.root / vertical / f"{on}.md"
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a", encoding="utf-8") as file:
        file.write(text + "\n")


def record(person, metric, first, values, vertical="health"):
    for age, value in enumerate(values):
        if value is not None:
            write(
                person, vertical, date.fromisoformat(first) + timedelta(age), f"{metric}:: {value}"
            )


def test_the_last_ten_kilometres_are_found_as_a_day_and_as_one_run(keeper):
    keeper.save("2016-05-01", {"run_km": 10.2})
    keeper.save("2024-06-01", {"run_km": 6, "steps": 9000})
    keeper.save("2024-06-01", {"run_km": "+5"})
    keeper.save("2024-07-01", {"run_km": 9.9})

    found = keeper.read(metric="run", where="10 km")

    assert found["matches"] == {
        "where": "run_km >= 10",
        "days": 2,
        "of_days_recorded": 3,
        "first": "2016-05-01",
        "last": "2024-06-01",
        "single_entries": {
            "count": 1,
            "first": {"date": "2016-05-01", "value": 10.2},
            "last": {"date": "2016-05-01", "value": 10.2},
        },
    }
    assert found["reports"][0]["entries"] == ["run_km 6", "run_km 5"]
    assert keeper.statistics("run")["largest_single_entry"]["value"] == 10.2


def test_a_count_in_a_month_is_the_same_however_it_is_spelled(person):
    record(person, "steps", "2025-02-28", [9000, 8000, 8001, None, 12000, 3000])
    record(person, "steps", "2025-04-01", [9000])
    record(person, "sleep_h", "2025-03-01", [7, 8])

    for arguments in [
        {"where": "steps > 8000", "start": "2025-03-01", "end": "2025-03-31"},
        {"metric": "steps", "where": ">8,000", "start": "2025-03"},
        {"where": "over 8,000 steps", "start": "March", "end": "", "review": "", "text": "null"},
        {"where": "Steps is more than 8k", "start": "last month", "lag_days": None},
        {"metric": "health/steps", "where": "超过8000步", "start": "2025年3月"},
        {"metric": ["steps"], "where": "8001步以上", "start": "3月", "vertical": None},
        {"vertical": "steps", "where": "> 8000", "start": "2025-03"},
        {"where": "steps not under 8001", "start": "三月份"},
        {"where": "steps greater than or equal to 8001 and 不到20000", "start": "2025年三月"},
        {"where": "steps > 8000 and 不高于12000", "start": "三月"},
        {"where": "steps between 8001 and 20000", "start": "2025-03-01..2025-03-31"},
    ]:
        matches = person.read(**arguments)["matches"]
        assert (matches["days"], matches["of_days_recorded"]) == (2, 4), arguments


def test_a_condition_respects_the_kind_and_the_unit(person):
    record(person, "bedtime", "2025-03-01", ["22:30", "23:40", "00:20"])
    record(person, "bp", "2025-03-01", ["150/85", "130/95", "120/80"])
    record(person, "floss", "2025-03-01", ["yes", "no", "yes"])
    record(person, "run_km", "2025-03-01", [9.5, 9.7, 12])
    person.configure(run_km={"at_least": 10})

    for where, days in {
        "bedtime after 23:00": [2, 3],
        "bedtime > 11": [2, 3],
        "bedtime before midnight": [1, 2],
        "bp >= 140/90": [1, 2],
        "bp < 140/90": [3],
        "bp > 140": [1],
        "floss": [1, 3],
        "floss = no": [2],
        "run at least 6 miles": [2, 3],
        "run goal missed": [1, 2],
        "run > 9.6 and floss = yes": [3],
        "run > 100": [],
    }.items():
        reports = person.read(where=where)["reports"]
        assert sorted({int(report["date"][-2:]) for report in reports}) == days, where


def test_one_metric_is_summed_up_on_the_days_that_another_picks(person):
    record(person, "coffee_cups", "2025-03-01", [1, 4, 3], "food")
    record(person, "sleep_h", "2025-03-01", [8, 6, 7])

    sleep = person.statistics("sleep", vertical="health", where="coffee_cups > 2")

    assert (sleep["records"], sleep["mean"]) == (2, 6.5)


def test_a_question_that_cannot_be_read_is_refused_with_the_remedy(person):
    record(person, "steps", "2025-03-01", [1])
    record(person, "steps", "2025-03-01", [2], "work")

    assert "health/steps or work/steps" in person.read(where="steps > 1")
    assert person.read(where="work/steps > 1")["matches"]["days"] == 1
    assert "there are: steps" in person.read(where="paces > 1")
    assert 'write it as "steps > 8000"' in person.read(where="steps > 5 kg")
    assert 'only by "and"' in person.read(where="work/steps > 1 or health/steps < 1")
    assert "no daily goal" in person.read(where="steps goal met")
    assert "a period or a metric" in person.read(metric="steps", versus="soon")
    assert "give the metric" in person.read(versus="steps")
    assert "at most 366" in person.read(metric="steps", versus="steps", lag_days=10**9)
    assert "from 1 to 12 words" in person.read(text="?")


def test_a_project_is_found_in_notes_assessments_and_the_persons_own_prose(person):
    person.save("2025-03-01", {"work_h": "+1.5"}, "work", note="Kestrel: wrote the parser")
    person.save("2025-03-01", {"work_h": "+2"}, "work", note="Heron project")
    person.save(
        "2025-03-02", {"work_h": 1}, "work", assessment="今天把ＫＥＳＴＲＥＬ的接口做完了。"
    )
    write(person, "diary", "2016-01-05", "Rain.\n\n## Kestrel\n\n- first sketch\n\n## Home\n\nSoup")
    write(person, "diary", "2016-01-06", "ﬁne day. " * 200 + "Named it Kestrel. " + "Dull. " * 300)
    write(person, "diary", "2016-01-07", "Kestrelware sent a bill. 下午给红隼写了测试。")

    found = person.read(text="project Kestrel")

    passages = {report["date"]: report["passages"] for report in found["reports"]}
    assert "Named it Kestrel." in passages.pop("2016-01-06")[0]
    assert passages == {
        "2025-03-02": ["今天把ＫＥＳＴＲＥＬ的接口做完了。"],
        "2025-03-01": ["work_h 1.5 · Kestrel: wrote the parser"],
        "2016-01-05": ["## Kestrel\n- first sketch"],
    }
    assert found["reports"][0]["metrics"] == {"work_h": 1}
    totals = found["matches"]["totals_of_matching_entries"]
    assert totals == {"work/work_h": {"total": 1.5, "entries": 1}}
    assert person.read(text="红隼项目")["matches"]["last"] == "2016-01-07"
    assert person.read(text="红隼 | heron")["matches"]["days"] == 2
    assert person.read(text="kestrel launch")["matches"]["text_matched"] == "only some of the words"
    assert person.read(text="osprey")["matches"] == {"days": 0, "text_matched": "nothing"}


def test_a_search_finds_a_metric_that_is_named_after_the_project(person):
    record(person, "Kestrel_h", "2025-03-01", [1.5, 2], "work")
    record(person, "Heron_h", "2025-03-01", [4], "work")

    (kestrel,) = person.read(text="kestrel")["statistics"]

    assert (kestrel["metric"], kestrel["total"]) == ("Kestrel_h", 3.5)


def test_sleep_is_paired_with_the_next_days_weight_across_verticals(person):
    hours = [6, 8, 7, 5, 9, 6, 6, 8, 5, 7, 9, 8]
    record(person, "sleep_h", "2025-03-01", hours, "sleep")
    record(person, "weight_kg", "2025-03-02", [None, *(80 - h / 2 for h in hours[1:])])

    found = person.read(vertical="sleep", metric="sleep", versus="weight", lag_days=1)

    (link,) = found["correlations"]
    assert (link["pairs"], link["r"], link["reading"]) == (11, -1, "strong, in opposite directions")
    assert link["mean_of_versus_when"] == {
        "sleep_h <= 7": {"value": 77, "records": 6},
        "sleep_h > 7": {"value": 75.8, "records": 5},
    }
    assert "cannot show that one causes" in found["caution"]
    (same_day,) = person.read(metric="sleep", versus="weight")["correlations"]
    assert (same_day["pairs"], same_day["reading"]) == (10, "no clear link")


def test_a_correlation_goes_round_midnight_and_admits_too_few_pairs(person):
    record(person, "bedtime", "2025-03-01", ["23:00", "23:30", "00:00", "00:30"])
    record(person, "mood", "2025-03-01", [5, 4, 3, 2])
    record(person, "floss", "2025-03-01", ["yes"] * 4)

    mood, floss = person.read(metric="bedtime", versus="mood, floss")["correlations"]

    assert (mood["r"], mood["reading"]) == (-1, "too few pairs to tell")
    assert "r" not in floss


def test_this_week_is_compared_with_all_of_last_week_and_with_as_much_of_it(person):
    record(person, "steps", "2025-04-06", [9, *[1000] * 7, 2000, 2000, 2000])
    record(person, "bedtime", "2025-04-12", ["23:40", "00:00", "00:10", "00:30"])
    record(person, "max_hr", "2025-04-12", [180, 120, 150, 170])
    record(person, "swim_km", "2025-04-08", [2])

    found = person.read(versus="last week")

    bedtime, heart, steps, swim = found["statistics"]
    assert found["dates"] == {"first": "2025-04-14", "last": "2025-04-20"}
    assert steps["change"] == {"mean": 1000, "total": -1000, "total_percent": -14.29}
    assert steps["versus_at_the_same_point"]["change"] == 3000
    assert (bedtime["mean"], bedtime["change"]) == ("00:20", {"mean": "30 min"})
    assert heart["change"] == {"mean": 10, "highest": -10}
    assert (swim["records"], swim["versus"]["total"]) == (0, 2)
    for same in (
        {"start": "本周", "versus": "上周"},
        {"start": "2025-04-14", "versus": "previous"},
    ):
        assert person.read(**same)["statistics"] == found["statistics"]


def test_a_cut_result_keeps_what_was_asked_for_and_names_the_rest(person):
    for week in range(150):
        write(person, "h", TODAY - timedelta(weeks=week), f"steps:: {week}\nTalked of Kestrel.")
    write(person, "h", "2025-01-02", "\n".join(f"a{n}_kg:: 1" for n in range(60)))

    weekly, everything = person.read(metric="steps", review="week"), person.read()
    searched = person.read(text="kestrel")

    (steps,) = weekly["statistics"]
    assert steps["highest_week"]["total"] == 149
    shown = len(steps["reviews"])
    assert steps["reviews_left_out"]["last"] == str(TODAY - timedelta(weeks=shown))
    assert everything["statistics"][0]["metric"] == "steps"
    assert len(everything["statistics"]) + everything["left_out"]["metrics"] == 61
    assert "h/a9_kg" in everything["left_out"]["metric_names"]
    assert searched["matches"]["days"] == 150
    assert searched["left_out"]["report_dates"] == {
        "first": str(TODAY - timedelta(weeks=149)),
        "last": str(TODAY - timedelta(weeks=len(searched["reports"]))),
    }
    for found in (weekly, everything, searched):
        assert len(json.dumps(found, ensure_ascii=False, separators=(",", ":"))) < 7500


ANSWERS = [
    (
        "3月步数超过8000的天数",
        {"where": "steps > 8000", "start": "3月"},
        "3 月有 19 天超过 8000 步。",
    ),
    (
        "How many days over 8,000 steps in March?",
        {"where": "steps > 8000", "start": "2025-03"},
        "You were over 8,000 steps on 19 of 31 days in March, last on 31 March 2025.",
    ),
    (
        "我上次跑 10 公里是什么时候？",
        {"where": "run >= 10 km"},
        "上次是 2025 年 3 月 2 日，跑了 10.4 公里。",
    ),
    (
        "What did I do on project Kestrel?",
        {"text": "Kestrel"},
        'On 2025-03-05 you wrote "Moved Kestrel to 14 servers".',
    ),
    (
        "Do my steps go with the next day's weight?",
        {"metric": "steps", "versus": "weight", "lag_days": 1},
        "Over 46 pairs of days they move in opposite directions (r = -1.0). That shows no cause.",
    ),
    (
        "How is this week against last?",
        {"versus": "last week"},
        "You have 34,200 steps so far, against 76,300 last week, and weigh 0.5 kg less on average.",
    ),
]


@pytest.mark.parametrize(("question", "arguments", "reply"), ANSWERS, ids=range(len(ANSWERS)))
def test_an_answer_built_on_the_result_is_grounded(provider, person, question, arguments, reply):
    record(person, "steps", "2025-03-01", range(6900, 11600, 100))
    record(person, "weight_kg", "2025-03-01", [(800 - n) / 10 for n in range(47)])
    record(person, "run_km", "2025-03-02", [10.4, 5])
    write(person, "work", "2025-03-05", "Moved Kestrel to 14 servers.")
    provider.add(Call("read_reports", arguments), reply)

    state = graph.invoke({"messages": question})

    assert (answer(state), state["ungrounded_claims"]) == (reply, [])
    assert state["grounding_score"] >= 0.7


def test_the_overview_is_shown_in_the_chat(provider, keeper):
    keeper.save(days_ago(0), {"steps": 6000}, goals={"steps": "8000"})
    provider.add(Call("read_reports", {"overview": True}), "Here it is.")

    served = graph.copy({"store": keeper.store})
    state = served.invoke({"messages": "Show me my overview"}, context={"language": "en"})

    assert f"| steps | 6000 ({days_ago(0)}) |" in answer(state)
    assert "| steps | ≥ 8000 | 75% |" in answer(state)


@pytest.mark.parametrize(("days", "released"), [(0, 1730), (30, 2190)])
def test_the_first_request_is_smaller_than_the_first_releases(provider, folder, days, released):
    names = ("weight_kg", "run_km", "steps", "sleep_h", "mood", "food_kcal", "water_ml", "work_h")
    for age in range(1, days + 1):
        write(folder, "h", days_ago(age), "\n".join(f"{name}:: {70 + age % 3}" for name in names))
    provider.add("Hello.")

    graph.invoke({"messages": "Hi"}, context={"language": "en"})

    assert size_of(provider.requests[0]) < released
