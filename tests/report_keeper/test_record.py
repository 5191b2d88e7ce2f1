"""Entries, kinds, units and goals, in both stores."""

from datetime import UTC, date, datetime, timedelta
from decimal import Decimal

import pytest
from langchain_core.messages import HumanMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.store.memory import InMemoryStore

from surefoot.report_keeper import options
from surefoot.report_keeper.drafts import draft_entries
from surefoot.report_keeper.graph import graph
from surefoot.report_keeper.journal import Journal
from surefoot.report_keeper.records.days import Entry
from surefoot.report_keeper.records.kinds import shown
from surefoot.report_keeper.records.metrics import MetricSettings
from surefoot.report_keeper.records.values import read_value
from surefoot.report_keeper.rendering.renderer import Renderer
from surefoot.report_keeper.storage.folder import FolderStore
from surefoot.report_keeper.storage.platform import PlatformStore
from surefoot.report_keeper.tools.unsaved import gives_a_record
from surefoot.testing import Call
from tests.report_keeper.support import FITNESS, Keeper, days_ago
from tests.support import answer, size_of, text_of

DAY, EVE = "2026-10-14", "2026-10-13"


def journal(keeper):
    """Open the records as a command does, without any assistant's settings."""
    store = PlatformStore(keeper.store) if keeper.store else FolderStore(keeper.root)
    return Journal(store, Renderer(date.fromisoformat(days_ago(0))))


def entries(keeper, day=DAY):
    return list(map(str, journal(keeper).history(FITNESS).entries(date.fromisoformat(day))))


def edit(keeper, day=DAY, **arguments):
    return keeper.call("remove_record", [], vertical=FITNESS, date=day, **arguments)


@pytest.mark.parametrize(
    ("name", "text", "kept"),
    [
        ("weight_kg", "12 st 8 lb", "79.83"),
        ("weight_lb", "12st 8", "176"),
        ("baby_g", "7 lb 4 oz", "3288.54"),
        ("height_cm", "5'10\"", "177.8"),
        ("water_ml", "64 oz", "1892.71"),
        ("water_oz", "500 ml", "16.91"),
        ("steak_g", "8 oz", "226.8"),
        ("temp_c", "99.1 F", "37.28"),
        ("temperature_f", "37℃", "98.6"),
        ("bedtime", "11:30 pm", "23:30"),
        ("bedtime", "11:30", "23:30"),
        ("bedtime", "12:15 a.m.", "00:15"),
        ("入睡时间", "晚上十一点半", "23:30"),
        ("入睡时间", "晚上12点", "00:00"),
        ("wake_time", "7:05", "07:05"),
        ("睡眠_h", "7个半小时", "7.5"),
        ("睡眠_h", "七个半小时", "7.5"),
        ("学习_min", "两个半小时", "150"),
        ("学习_min", "半小时", "30"),
        ("sleep_h", "seven and a half hours", "7.5"),
        ("walk_min", "an hour and a half", "90"),
        ("resting_hr", "57 bpm", "57"),
        ("sleep_hr", "90 min", "1.5"),
        ("blood_pressure", "121/79 mmHg", "121/79"),
        ("energy", "4/5", "4"),
        ("floss", "yes", "1"),
    ],
)
def test_a_value_is_read_as_people_say_it(name, text, kept):
    measurement = read_value(name, text)

    assert (measurement.name, shown(measurement.value)) == (name, kept)


def test_values_in_other_forms_are_saved_without_a_doubt(keeper):
    words = "12 st 8 lb, drank 64 oz, 99.1 F, coffee at 3:30 pm, 睡了7个半小时, 121/79, flossed"
    metrics = {"weight_kg": "12 st 8 lb", "water_ml": "64 oz", "fever": "99.1 F", "floss": True}
    metrics |= {"last_coffee": "3:30 pm", "睡眠_h": "7个半小时", "bp": "121/79"}

    arguments = {"vertical": FITNESS, "date": DAY, "metrics": metrics}
    assert keeper.call("save_daily_report", [HumanMessage(words)], **arguments)["saved"] is True

    kept = [79.83, 1892.71, 37.28, 1, "15:30", 7.5, "121/79"]
    assert keeper.values()[DAY] == dict(zip(metrics, kept, strict=True))


def test_notes_and_workouts_of_one_day_all_stay(keeper):
    keeper.save(DAY, {"run_km": 5, "max_hr": 171}, note="Hills: [hard]", assessment="Good.")
    keeper.save(DAY, {"run_km": "+3", "max_hr": "+150"}, time="6 pm", assessment="Enough.")
    keeper.save(DAY, {}, note="Knee aches")
    keeper.save(DAY, {}, note="Knee aches", assessment="Good.")

    assert keeper.values() == {DAY: {"run_km": 8, "max_hr": 171}}
    assert entries(keeper) == [
        "max_hr 171, run_km 5 · Hills: [hard]",
        "18:00 · max_hr 150, run_km 3",
        "Knee aches",
    ]
    assert "Good.\n\nEnough.\n\n<!--" in keeper.report(DAY)


def test_another_amount_that_would_replace_the_total_goes_back(folder):
    folder.save(DAY, {"run_km": 5})
    arguments = {"vertical": FITNESS, "date": DAY, "metrics": {"run_km": 3}}

    result = folder.call("save_daily_report", [HumanMessage("Another 3 km")], **arguments)

    assert "+3 would add" in result["doubts"][0]


def test_an_addition_that_runs_again_adds_once_and_a_new_one_adds_again(provider, keeper):
    keeper.save(DAY, {"run_km": 5})
    served = graph.copy({"checkpointer": InMemorySaver(), "store": keeper.store})
    config = {"configurable": {"thread_id": "one"}}
    add = Call("save_daily_report", {"vertical": FITNESS, "date": DAY, "metrics": {"run_km": "+3"}})
    provider.add(add, "Noted.", "Noted.", add, "Noted.")

    served.invoke({"messages": "Another 3 km"}, config)
    before_the_tool = next(s for s in served.get_state_history(config) if s.next == ("tools",))
    served.invoke(None, before_the_tool.config)
    assert keeper.values() == {DAY: {"run_km": 8}}

    served.invoke({"messages": "Another 3 km"}, config)
    assert keeper.values() == {DAY: {"run_km": 11}}


def test_an_addition_goes_on_from_a_total_that_was_edited_by_hand(folder):
    folder.save(DAY, {"run_km": 5})
    folder.save(DAY, {"run_km": "+3"})
    folder.write(folder.report(DAY).replace("  run_km: 8", "  run_km: 9"))

    assert folder.save(DAY, {"run_km": "+1"})["replaced"] == ["run_km: 8 → 9"]
    assert folder.values() == {DAY: {"run_km": 10}}


@pytest.mark.parametrize("what", [{"entry": -1}, {"metric": "run"}, {}], ids=str)
def test_a_removal_can_be_undone_once(keeper, what):
    keeper.save(DAY, {"run_km": 5}, assessment="Good.")
    keeper.save(DAY, {"run_km": "+3"})
    edit(keeper, **what)
    assert keeper.values().get(DAY) != {"run_km": 8}

    edit(keeper, undo=True)

    assert edit(keeper, undo=True)["reason"] == "nothing to restore"
    assert keeper.values() == {DAY: {"run_km": 8}}
    assert keeper.report(DAY).count("Good.") == 1


@pytest.mark.parametrize(
    ("what", "left", "arrived"),
    [({"entry": 2}, {"run_km": 5}, 5), ({"metric": "run"}, {}, 10), ({}, None, 10)],
    ids=str,
)
def test_a_move_joins_what_the_other_day_has(keeper, what, left, arrived):
    for day, amount in ((EVE, 2), (DAY, 5), (DAY, "+3")):
        keeper.save(day, {"run_km": amount})

    edit(keeper, move_to=EVE, **what)

    assert (keeper.values().get(DAY), keeper.values()[EVE]) == (left, {"run_km": arrived})


def test_a_moved_day_is_not_restored_as_a_second_copy(keeper):
    keeper.save(DAY, {"run_km": 5})
    edit(keeper, move_to=EVE)

    assert "move it back" in edit(keeper, undo=True)


def test_times_of_day_are_averaged_and_compared_round_the_clock(keeper):
    times = ("23:40", "00:20", "23:50", "00:10")
    saves = [keeper.save(f"2026-03-1{n}", {"bedtime": time}) for n, time in enumerate(times)]

    changes = [save["figures"]["bedtime"].get("change") for save in saves]
    assert changes == [None, "40 min", "-30 min", "20 min"]
    found = keeper.statistics("bedtime")
    assert (found["mean"], found["minimum"]["value"]) == ("00:00", "23:40")
    assert "| bedtime | 23:50 (2026-03-12) | +20 min | 00:00 (n=4) |" in keeper.report("2026-03-13")


def test_a_pair_is_averaged_and_compared_part_by_part(keeper):
    keeper.save(EVE, {"血压": "121/79"})
    keeper.save(DAY, {"血压": "121/83"})

    assert "| 血压 | 121/79 (2026-10-13) | 0/+4 | 121/81 (n=2) |" in keeper.report(DAY)


def test_kinds_units_and_goals_are_stored_for_commands_to_see(keeper):
    keeper.configure(weight={"unit": "kg", "goal": 70})
    keeper.save(EVE, {"resting_hr": 58, "walking_hr": 95, "weight": 72, "chapters": 2})
    keeper.save(DAY, {"resting_hr": "57 bpm", "walking_hr": "97 bpm"}, kinds={"chapters": "total"})

    series = journal(keeper).history(FITNESS).series
    found = {name: (s.kind, s.unit and s.unit.symbol, s.goal) for name, s in series.items()}
    assert found == {
        "resting_hr": ("level", "bpm", None),
        "walking_hr": ("level", "bpm", None),
        "weight_kg": ("level", "kg", 70),
        "chapters": ("total", None, None),
    }
    assert series["walking_hr"].values == [95, 97]


def test_a_limit_set_in_chat_shows_the_excess_and_counts_the_days_within_it(keeper):
    keeper.configure(language="en")
    keeper.save(days_ago(2), {}, goals={"food_kcal": "at most 2000 kcal a day"})
    for age, amount in ((2, 1900), (1, 2000), (0, 3200)):
        keeper.save(days_ago(age), {"food_kcal": amount})

    found = keeper.statistics("food")
    assert (found["goal"]["over"], found["streak"], found["longest_streak"]) == (1200, 0, 2)
    assert "| food_kcal | ≤ 2000 | 1200 over |" in keeper.documents()["overview.md"]

    keeper.save(days_ago(0), {}, goals={"food": "none"})
    assert "goal" not in keeper.statistics("food")


def test_a_weekly_goal_counts_weeks_and_an_unfinished_one_ends_no_streak(folder):
    today = date.fromisoformat(days_ago(0))
    monday = today - timedelta(today.weekday())
    for age in (14, 12, 7, 3, 0):
        folder.write("gym:: 1\n", f"{monday - timedelta(age)}.md")
    folder.configure(gym={"at_least": 2, "per": "week"})

    found = folder.statistics("gym")

    assert (found["streak"], found["goal"]["value"], found["goal"]["percent"]) == (2, 1, 50)


def test_entries_in_bulk_keep_their_kinds_and_can_be_given_again(keeper):
    records, on = journal(keeper), date.fromisoformat(DAY)
    given = [Entry({"work_h": Decimal("1.5"), "effort": Decimal(n)}) for n in (7, 7, 4)]

    for _ in range(2):
        history = records.define(FITNESS, {"effort": MetricSettings(kind="peak")})
        records.save(FITNESS, draft_entries(history, on, given))

    assert keeper.values() == {DAY: {"work_h": 4.5, "effort": 7}}


@pytest.mark.parametrize(("settings", "day"), [({}, EVE), ({"day_starts_at": 0}, DAY)])
def test_just_after_midnight_today_is_the_day_that_is_ending(provider, monkeypatch, settings, day):
    now = datetime(2026, 10, 14, 0, 52, tzinfo=UTC)
    monkeypatch.setattr(options.KeeperOptions, "now", lambda _: now)
    keeper = Keeper(store=InMemoryStore())
    arguments = {"vertical": FITNESS, "date": "today", "metrics": {"run_km": 5}}
    provider.add(Call("save_daily_report", arguments), "Noted.")

    graph.copy({"store": keeper.store}).invoke({"messages": "Today I ran 5 km"}, context=settings)

    assert keeper.values() == {day: {"run_km": 5}}
    assert f"oday is {date.fromisoformat(day):%A} {day}" in text_of(provider.requests[0])


def test_a_reply_says_so_if_a_record_was_given_and_not_saved(provider, folder):
    provider.add("That is a healthy weight.")

    state = graph.invoke({"messages": "Today I weighed 71.8 kg."}, context={"language": "en"})

    assert "Not saved" in answer(state)
    assert size_of(provider.requests[0]) < 1700


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("今天体重七十一点八", True),
        ("I slept 7 h, is that enough?", True),
        ("Meditated this morning", True),
        ("steps 8,500", True),
        ("When did I last run 10 km?", False),
        ("Show the last 30 days", False),
        ("三月有几天超过8000步", False),
        ("And in 2025", False),
        ("Hello", False),
        ("Suggest 3 dinner ideas", False),
        ("Over 8,000 steps, how many days?", False),
        ("If I run 5 km, and eat 2000 kcal, will I lose weight?", False),
        ("Tomorrow I'll run 5 km", False),
        ("Out of my last 10 runs, which was fastest?", False),
        ("我昨天睡了多久", False),
        ("谢谢，今天辛苦了", False),
        ("Can you log 5 km for today?", True),
        ("Note: knee hurts", True),
        ("Had two coffees", True),
        ("帮我记一下体重71.8好吗", True),
        ("今天检查血压121/79", True),
    ],
)
def test_a_statement_gives_a_record_and_a_question_does_not(words, expected):
    assert gives_a_record(words) is expected


@pytest.mark.parametrize(
    ("words", "goal"),
    [
        ("no more than 2,000", ("at_most", 2000)),
        ("less than 3", ("at_most", 3)),
        ("no less than 3", ("at_least", 3)),
        ("more than 8,500 a day", ("at_least", 8500)),
        ("低于70", ("at_most", 70)),
        ("不低于70", ("at_least", 70)),
    ],
)
def test_a_goal_is_read_in_everyday_words(keeper, words, goal):
    defined = keeper.save(days_ago(1), {}, goals={"laps": words})["defined"]["laps"]

    assert (defined["goal_type"], defined["goal"]) == goal


def test_an_addition_may_be_in_words_and_bring_the_metrics_first_unit(keeper):
    for given in (10, "+5 min", "another 2 min", "3 more minutes"):
        keeper.save(days_ago(1), {"cello": given, "体温": "37度2"})

    assert keeper.values() == {days_ago(1): {"cello_min": 20, "体温": 37.2}}


@pytest.mark.parametrize(("name", "first", "change"), [("squat_kg", 20, "+5"), ("mood", 3, "+1")])
def test_a_change_in_a_level_is_not_taken_for_a_reading(folder, name, first, change):
    folder.save(EVE, {name: first})

    assert "give the new reading" in folder.save(DAY, {name: change})
    assert folder.values() == {EVE: {name: first}}


@pytest.mark.parametrize(
    ("words", "saved"),
    [("Dinner was 800 kcal", False), ("晚饭800大卡", False), ("Lunch was actually 800", True)],
)
def test_a_meal_that_would_replace_the_earlier_ones_goes_back(folder, words, saved):
    folder.save(DAY, {"food_kcal": 600}, note="lunch")
    arguments = {"vertical": FITNESS, "date": DAY, "metrics": {"food_kcal": 800}}

    assert folder.call("save_daily_report", [HumanMessage(words)], **arguments)["saved"] is saved


def test_counts_are_saved_as_they_were_said(folder):
    said = {"food_kcal": "3,200 kcal", "steps": "10,500", "步数": "1万2", "咖啡": "两杯"}
    saved = folder.save(DAY, said, goals={"健身": "每周三次", "步数": "每天一万步"})

    assert folder.values()[DAY] == dict(zip(said, (3200, 10500, 12000, 2), strict=True))
    assert [one["goal"] for one in saved["defined"].values()] == [3, 10000]
    assert "ambiguous" in folder.save(DAY, {"baby_kg": "3,200"})


def test_a_question_in_a_unit_that_the_metric_lacks_says_what_settles_it(folder):
    folder.save(DAY, {"distance": 7})
    assert "kept without a unit" in folder.read(where="distance >= 10 km")

    folder.save(DAY, {}, kinds={"distance": "total miles"})
    assert folder.read(where="distance >= 10 km")["matches"]["last"] == DAY


@pytest.mark.parametrize("times", [("23:00", "00:30"), ("00:30", "23:00")])
def test_a_reading_after_midnight_follows_the_evening_that_was_saved_before_it(keeper, times):
    for mood, time in enumerate(times, 3):
        keeper.save(DAY, {"mood": mood}, time=time)

    assert keeper.values() == {DAY: {"mood": 4}}


def test_only_the_number_of_a_pair_that_passes_its_limit_is_over(folder):
    saved = folder.save(days_ago(0), {"bp": "121/90"}, goals={"bp": "under 130/85"})

    assert saved["figures"]["bp"]["goal"]["over"] == "0/5"


def test_a_saved_summary_is_not_called_unsaved(provider, folder):
    folder.save(DAY, {"run_km": 5})
    provider.add(Call("save_overview", {"summary": "Steady."}), "Done.")

    state = graph.invoke({"messages": "Save a new summary"}, context={"language": "en"})

    assert "Not saved" not in answer(state)
