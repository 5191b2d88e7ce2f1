"""Whole turns in-process, with the scripted provider."""

from datetime import datetime
from zoneinfo import ZoneInfo

import pytest
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.store.memory import InMemoryStore

from surefoot import ModelRequestError
from surefoot.report_keeper.graph import graph
from surefoot.report_keeper.prompt import SYSTEM_PROMPT
from surefoot.testing import Call, HttpError, Reply, Stall
from tests.report_keeper.support import FITNESS, Keeper, days_ago
from tests.support import answer, results, roles, size_of, text_of


def save(metrics, vertical=FITNESS):
    return Call(
        "save_daily_report", {"vertical": vertical, "date": days_ago(0), "metrics": metrics}
    )


@pytest.fixture
def thread(open_thread, keeper):
    return open_thread(graph.copy({"checkpointer": InMemorySaver(), "store": keeper.store}))


def test_an_ordinary_entry_takes_two_model_calls_and_the_reply_has_the_report(
    provider, keeper, thread
):
    keeper.save(days_ago(1), {"体重_kg": 72.4})
    provider.add(save({"体重_kg": 71.8, "跑步_km": 5}), "已记录，比昨天下降 0.6 公斤。")

    state = thread.say("今天体重 71.8，跑了 5 公里")

    assert (state["usage"]["model_calls"], state["stop_reason"]) == (2, "completed")
    assert answer(state).startswith(f"已记录，比昨天下降 0.6 公斤。\n\n# {FITNESS} · {days_ago(0)}")
    assert "| −0.6 |" in answer(state)
    assert thread.on_screen == (answer(state) if thread.streamed else "")
    prompt, briefing, _ = provider.requests[0]["messages"]
    assert prompt["content"] == SYSTEM_PROMPT
    assert f"体重_kg (level): 72.4 on {days_ago(1)}" in briefing["content"]


@pytest.mark.parametrize(
    "arguments",
    [
        {"assessment": None, "recommendations": None},
        {"recommendations": ["多喝水", "早睡"]},
        {"date": "today"},
        {"date": "今天"},
        {"metrics": '{"体重_kg": 71.8}'},
        {"metrics": {"体重": {"value": 71.8, "unit": "kg"}}},
    ],
    ids=str,
)
def test_a_call_in_another_models_habits_is_saved_at_once(provider, folder, arguments):
    plain = {"vertical": FITNESS, "date": days_ago(0), "metrics": {"体重_kg": 71.8}}
    provider.add(Call("save_daily_report", plain | arguments), "已记录。")

    graph.invoke({"messages": "今天体重 71.8"})

    assert folder.values() == {days_ago(0): {"体重_kg": 71.8}}


def test_parallel_saves_each_appear_in_the_reply(provider, thread):
    provider.add(Reply(calls=[save({"steps": 9000}), save({"PRs": 3}, "work")]), "Saved.")

    state = thread.say("9000 steps and 3 PRs", context={"language": "en"})

    assert "| steps | 9000 |" in answer(state)
    assert "| PRs | 3 |" in answer(state)


def test_a_model_that_claims_a_held_back_save_is_contradicted(provider, keeper, thread):
    provider.add(save({"steps": 9000}), *["Saved."] * 3)

    assert "Not saved" in answer(thread.say("A long walk", context={"language": "en"}))
    assert keeper.documents() == {}


def test_today_is_the_date_in_the_persons_zone(provider):
    for zone in ("Pacific/Kiritimati", "Pacific/Pago_Pago"):
        provider.add("Hello.")
        graph.invoke({"messages": "Hi"}, context={"timezone": zone})
        assert f"{datetime.now(ZoneInfo(zone)).date()} in {zone}" in text_of(provider.requests[-1])


def test_without_a_store_a_turn_runs_and_the_tool_says_what_is_missing(provider):
    provider.add(save({"steps": 9000}), "I cannot save that.")

    state = graph.invoke({"messages": "9000 steps"})

    assert "set DATA_ROOT" in results(state)[0].text
    assert answer(state) == "I cannot save that."


def test_many_records_and_a_long_thread_stay_within_the_budget(provider, folder):
    for age in range(40):
        lines = (f"指标甲乙丙{age}号{n}_kg:: 71.8\n" for n in range(100))
        folder.write("".join(lines), f"{days_ago(age)}.md")
    provider.add(Call("read_reports"), "好的。")
    history = [("user", "abc " * 3000), ("assistant", "abc " * 3000)] * 3

    state = graph.invoke({"messages": [*history, ("user", "最近怎么样？")]})

    request = provider.requests[1]
    assert size_of({**request, "messages": request["messages"][1:]}) <= 8000
    assert roles(request)[-4:] == ["system", "user", "assistant", "tool"]
    assert request["messages"][-1]["content"] == results(state)[0].text


@pytest.mark.parametrize(("fault", "attempts"), [(HttpError(503), 3), (Stall(), 1)])
def test_faults_are_retried_twice_and_timeouts_never(provider, fault, attempts):
    provider.add(*[fault] * attempts)
    errors = {"initial_delay": 0.001, "model_timeout": 1 if attempts == 1 else 60}

    with pytest.raises(ModelRequestError) as failure:
        graph.invoke({"messages": "Hi"}, context={"error_handling": errors})

    assert failure.value.attempts == attempts


def test_goals_come_from_the_settings_and_a_bad_unit_is_refused(provider):
    keeper = Keeper(store=InMemoryStore())
    keeper.save(days_ago(0), {"steps": 6000})
    served = graph.copy({"store": keeper.store})
    provider.add("Hello.")

    served.invoke({"messages": "Hi"}, context={"metrics": {"steps": {"goal": 8000}}})

    assert "goal 8000, 75% reached" in text_of(provider.requests[0])
    with pytest.raises(ValueError, match="unknown unit 'parsec'"):
        served.invoke({"messages": "Hi"}, context={"metrics": {"run": {"unit": "parsec"}}})
