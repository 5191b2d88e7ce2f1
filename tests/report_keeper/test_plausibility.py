"""What goes back to the model unsaved, and what does not."""

import pytest
from langchain_core.messages import HumanMessage

from tests.report_keeper.support import FITNESS, days_ago


@pytest.fixture
def attempt(folder):
    folder.write("体重_kg:: 72.4\n体脂率_pct:: 21\n跑步_km:: 5\nmood:: 2\n", f"{days_ago(1)}.md")
    folder.write("跑步_km:: 4\n", f"{days_ago(0)}.md")

    def attempt(messages, metrics, vertical=FITNESS, age=0):
        arguments = {"vertical": vertical, "date": days_ago(age), "metrics": metrics}
        return folder.call("save_daily_report", messages, **arguments)

    return attempt


@pytest.mark.parametrize(
    ("words", "metrics"),
    [
        (
            "今天体重７１．８，体脂 20.9，跑了五公里",
            {"体重_kg": 71.8, "体脂率_pct": 20.9, "跑步_km": 5},
        ),
        ("体重七十一点八", {"体重_kg": 71.8}),
        ("71,8 kg", {"体重_kg": 71.8}),
        ("143.6斤", {"体重_kg": 71.8}),
        ("158.3 lb", {"体重_kg": "158.3 lb"}),
        ("晚上又跑了 3 公里", {"跑步_km": 7}),
        ("3 km at noon and 3 km after work", {"跑步_km": 6}),
        ("ran a 10k", {"跑步_km": 10}),
        ("今天没跑", {"跑步_km": 0}),
        ("走了1.2万步，睡了七个半小时", {"步数": 12000, "睡眠_h": 7.5}),
        ("drank 64 oz", {"water_ml": 1893}),
        ("8,500 steps, slept 7h20, one PR", {"steps": 8500, "sleep_h": 7.33, "PRs": 1}),
        ("read for half an hour", {"reading_min": 30}),
        ("心情七，喝了两杯", {"心情": 7, "杯数": 2}),
        ("mood 9", {"mood": 9}),
        ("体重71.8。5公里跑完了", {"体重_kg": 71.8, "跑步_km": 5}),
        ("俯卧撑 4 组，每组 20 个", {"俯卧撑": 80}),
        ("学了两个半小时", {"学习_h": 2.5}),
        ("冥想一刻钟", {"冥想_min": 15}),
        ("体重 71.8 升了一点", {"体重_kg": 71.8}),
        ("用时 1:05:30", {"用时_min": 65.5}),
        ("23:00 睡，7:00 起", {"睡眠_h": 8}),
        ("昨晚11点半睡，7点起", {"睡眠_h": 7.5}),
        ("slept from 11pm to 6:30am", {"sleep_h": 7.5}),
        ("read .5 h", {"reading_h": 0.5}),
        ("meditated today", {"meditation": 1}),
        ("pushups 5x12", {"pushups": 60}),
        ("走了一万二千步", {"步数": 12000}),
        ("走了1万2", {"步数": 12000}),
        ("今天走了八千五", {"步数": 8500}),
        ("配速 5'30\"", {"跑步配速": "5'30\""}),
        ("pace 5:30/km", {"pace_min_per_km": "5:30/km"}),
        ("pace 5:30", {"pace_min_per_km": 5.5}),
        ("cycled at 27 km/h", {"speed_km_h": 27}),
        ("血糖 5.6", {"血糖_mmol_L": "5.6 mmol/L"}),
        ("心率 62 次", {"心率_bpm": "62 次"}),
        ("血压 120/80", {"收缩压_mmHg": 120, "舒张压_mmHg": 80}),
    ],
)
def test_a_value_that_the_person_gave_is_saved_at_once(attempt, words, metrics):
    assert attempt([HumanMessage(words)], metrics)["saved"]


@pytest.mark.parametrize(
    ("words", "metrics", "where", "doubt"),
    [
        ("体重 71.8", {"体重_kg": 71.8}, {"vertical": "健身"}, 'existing "运动健身"'),
        ("体重 71.8", {"体重_kg": 71.8}, {"vertical": "fitness"}, 'existing "运动健身"'),
        ("体脂 20.9", {"体脂_pct": 20.9}, {}, 'existing "体脂率_pct"'),
        ("体重 71.8", {"体重_kg": 71.8, "BMI": 23.4}, {}, "23.4 for BMI is not in the words"),
        ("体重 71.8", {"体重_kg": 72}, {}, "not in the words"),
        ("体重 71.8 斤", {"体重_kg": 71.8}, {}, "not in the words"),
        ("体重 71.8", {"冥想": 1}, {}, "not in the words"),
        ("体重 718", {"体重_kg": 718}, {}, "far from 72.4"),
        ("体重 143.6", {"体重_kg": 143.6}, {}, "far from 72.4"),
        ("跑了 50", {"跑步_km": 50}, {}, "far from 5"),
        ("睡了 75", {"睡眠_h": 75}, {}, "plausible range"),
        ("体重 71.8", {"体重_kg": 71.8}, {"age": -2}, "after today"),
    ],
)
def test_an_implausible_save_goes_back_once_and_is_pointed_out_if_confirmed(
    folder, attempt, words, metrics, where, doubt
):
    folder.configure(language="en")
    messages, before = [HumanMessage(words)], folder.documents()

    (raised,) = attempt(messages, metrics, **where)["doubts"]
    assert doubt in raised
    assert folder.documents() == before
    assert "Not saved" in folder.role.postscript(messages)

    assert attempt(messages, metrics, **where)["saved"]
    postscript = folder.role.postscript(messages)
    assert doubt in postscript.partition("please check")[2]
    assert "Not saved" not in postscript


def test_a_corrected_call_is_saved_without_remark(folder, attempt):
    messages = [HumanMessage("体重 71.8")]
    attempt(messages, {"体重_kg": 718}, vertical="健身")

    assert attempt(messages, {"体重_kg": 71.8})["saved"]
    assert "⚠" not in folder.role.postscript(messages)


def test_the_person_can_confirm_in_the_next_turn_but_only_that_value(attempt):
    messages = [HumanMessage("体重 95")]
    attempt(messages, {"体重_kg": 95})
    messages.append(HumanMessage("没错"))

    assert not attempt(messages, {"体重_kg": 96})["saved"]
    assert attempt(messages, {"体重_kg": 95})["saved"]


@pytest.mark.parametrize(
    ("known", "metrics"),
    [
        ("卧推_kg:: 40", {"卧推_kg": 60}),
        ("PRs:: 1", {"PRs": 10}),
        ("reading_min:: 10", {"reading_min": 60}),
        ("睡眠_h:: 7", {"睡眠质量": 8}),
        ("sleep_h:: 7", {"deep_sleep_h": 2, "sleep_score": 80}),
    ],
)
def test_an_ordinary_change_or_a_related_new_metric_is_plausible(folder, attempt, known, metrics):
    folder.write(known, f"{days_ago(2)}.md")

    assert attempt([HumanMessage(str(metrics))], metrics)["saved"]


@pytest.mark.parametrize(
    ("metric", "aggregation", "saved"), [("chapters", "total", True), ("steps", "level", False)]
)
def test_settings_decide_whether_a_first_value_may_be_a_sum(
    folder, attempt, metric, aggregation, saved
):
    folder.configure(**{metric: {"aggregation": aggregation}})
    words = HumanMessage(f"{metric}: 13 at noon and 14 after work")

    assert attempt([words], {metric: 27})["saved"] is saved
