"""A write happens at most once, and the turn's receipt says how each one ended."""

import asyncio
import http.client
import operator
import time
import uuid
from copy import deepcopy
from datetime import date
from typing import Annotated

import pytest
from langchain_core.messages import HumanMessage, ToolMessage
from langchain_core.tools import InjectedToolCallId, tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import MessagesState
from langgraph.store.memory import InMemoryStore
from langgraph.types import Command, interrupt

from surefoot import ModelRequestError, idempotency_key
from surefoot.common import records
from surefoot.policies import once
from surefoot.policies.ledger import KEPT_SECONDS, MAX_RESULT_CHARS
from surefoot.serving.savers import open_sqlite_store
from surefoot.testing import Call, HttpError, Reply
from tests.support import agent, answer, last, results, returning, weather

pytestmark = pytest.mark.usefixtures("either_loop")

WRITE = {"effect": "write"}
PAY = Call("pay", {"order": "A7"})
APPROVE, REJECT = {"type": "approve"}, {"type": "reject"}


class Killed(BaseException):
    """Nothing in the loop handles it, so no code runs after it, as after `kill -9`."""


class Bank:
    def __init__(self):
        self.paid, self.keys, self.faults = [], [], []

    def tool(self, metadata=WRITE, name="pay", **options):
        @tool(name, **options)
        def pay(order: str, note: str = "") -> str:
            """Pay for an order."""
            self.paid.append(order)
            self.keys.append(idempotency_key())
            if self.faults:
                raise self.faults.pop()
            return f"Payment {len(self.paid)} was made for {order}."

        pay.metadata = metadata
        return pay


@pytest.fixture
def bank():
    return Bank()


@pytest.fixture
def on(open_thread):
    def opened(*tools, store=True, **options):
        store = InMemoryStore() if store is True else store
        return open_thread(agent(tools, **options).copy({"store": store}))

    return opened


def outcomes(state):
    return [action["outcome"] for action in state["actions"]]


def fork(thread, before):
    """Go on from the turn's first checkpoint at which one of these nodes was next."""
    history = reversed(list(thread.graph.get_state_history(thread.config)))
    start = next(state for state in history if set(state.next) & set(before.split()))
    return thread.send(None, configurable=start.config["configurable"])


def wrapping(inner):
    """As `requests` reports a lost connection."""
    error = OSError("Connection aborted.")
    error.__context__ = inner
    return error


def copies(saver):
    return deepcopy((saver.storage, saver.writes, saver.blobs))


def test_the_receipt_has_this_turn_s_writes_and_streams_them(provider, on, bank):
    provider.add(
        Reply(calls=[Call("weather", {"city": "Oslo"}), Call("pay", {"order": "A7"}, "c1")])
    )
    provider.add("Paid.", "You are welcome.")
    thread = on(weather, bank.tool())

    line = {"tool": "pay", "args": {"order": "A7"}, "call_id": "c1", "outcome": "done"}
    assert thread.say("Pay A7.")["actions"] == [line]
    assert thread.events_of("action") == [{"type": "action", **line}]
    assert thread.say("Thanks.")["actions"] == []


@pytest.mark.parametrize(
    ("fault", "outcome"),
    [
        (ValueError("declined"), "failed"),
        (ConnectionRefusedError(), "failed"),
        (TimeoutError(), "unknown"),
        (ConnectionResetError(), "unknown"),
        (wrapping(http.client.RemoteDisconnected()), "unknown"),
    ],
)
def test_only_a_write_that_surely_failed_may_be_tried_again(provider, on, bank, fault, outcome):
    provider.add(PAY, PAY, "Something went wrong.")
    bank.faults = [fault]

    state = on(bank.tool()).say("Pay A7.")

    assert outcomes(state) == [outcome, "done" if outcome == "failed" else "refused"]
    assert len(bank.paid) == (2 if outcome == "failed" else 1)
    assert len(set(bank.keys)) == 1


def test_a_marked_write_that_returns_an_obstacle_has_failed(provider, on):
    thermostat = returning("Device not found", "thermostat")
    thermostat.metadata = WRITE
    provider.add(Call("thermostat"), "I could not reach it.")

    assert outcomes(on(thermostat).say("Make it warmer.")) == ["failed"]


def test_a_call_that_is_not_run_is_on_the_receipt(provider, on, bank):
    provider.add(Call("pay", {"ordr": "A7"}), Call("pay", '{"order": '), PAY, "I did not pay.")
    thread = on(bank.tool(None), approve_tools=["pay"])
    thread.say("Pay A7.")

    assert outcomes(thread.decide(REJECT)) == ["refused", "refused", "rejected"]
    assert bank.paid == []


@pytest.mark.parametrize(
    ("metadata", "runs"),
    [(WRITE, 1), (None, 1), ({"idempotent": True}, 1), ({"effect": "read"}, 3)],
)
def test_identical_calls_in_one_reply_run_once_unless_they_read(provider, on, bank, metadata, runs):
    reordered = Call("pay", '{"note": "x", "order": "A7"}')
    same = Call("pay", {"order": "A7", "note": "x"})
    provider.add(
        Reply(calls=[same, reordered, Call("pay", {"order": "B2"}), same]), "Here you are."
    )

    state = on(bank.tool(metadata)).say("Pay A7 and B2.")

    assert sorted(bank.paid) == ["A7"] * runs + ["B2"]
    assert sum("duplicate" in result.content for result in results(state)) == 3 - runs
    assert state["stop_reason"] == "completed"


def test_a_write_is_not_repeated_until_the_user_speaks_again(provider, on, bank):
    with_default = Call("pay", {"order": "A7", "note": ""})
    provider.add(PAY, Call("pay", {"order": "B2"}), PAY, with_default, "Paid.", PAY, "Paid again.")
    thread = on(bank.tool())

    assert outcomes(thread.say("Pay A7 and B2.")) == ["done", "done", "refused", "refused"]
    assert "already succeeded" in last(provider.requests[3])["content"]
    assert outcomes(thread.say("Pay A7 and B2.")) == ["done"]
    assert bank.paid == ["A7", "B2", "A7"]
    assert len(set(bank.keys)) == 3


def test_an_idempotent_write_may_put_an_earlier_value_back(provider, on, bank):
    provider.add(PAY, PAY, Call("pay", {"order": "B2"}), PAY, "Paid.")

    on(bank.tool({**WRITE, "idempotent": True})).say("Pay A7 and B2.")

    assert bank.paid == ["A7", "B2", "A7"]
    assert bank.keys[0] == bank.keys[2]  # so a service that goes by the key still pays once


def test_an_approval_allows_one_repeat(provider, on, bank):
    provider.add(PAY, PAY, "Paid twice.")
    thread = on(bank.tool(), approve_tools=["pay"])
    thread.say("Pay A7.")
    thread.decide(APPROVE)

    assert outcomes(thread.decide(APPROVE)) == ["done", "done"]
    assert len(set(bank.keys)) == 2


def test_of_two_identical_calls_the_approved_one_runs(provider, on, bank):
    provider.add(Reply(calls=[PAY, PAY, PAY]), "Paid.")
    thread = on(bank.tool(), approve_tools=["pay"])
    thread.say("Pay A7.")

    assert outcomes(thread.decide(REJECT, APPROVE, APPROVE)) == ["rejected", "done", "refused"]


def test_an_answer_to_a_tool_s_question_is_a_new_word(provider, on, bank):
    ask = tool("ask", description="Ask the user.")(lambda: interrupt("Again?"))
    provider.add(PAY, Call("ask"), PAY, PAY, "Paid.")
    thread = on(bank.tool(), ask)
    thread.say("Pay A7.")

    assert outcomes(thread.send(Command(resume="Yes, again."))) == ["done", "done", "refused"]


def test_a_tool_with_no_mark_may_be_called_again_and_is_not_listed(provider, on, bank):
    provider.add(*[Call("watch", {"order": "A7"})] * 4, "It changed.")
    bank.faults = [TimeoutError()]

    state = on(bank.tool(None, "watch", description="An order's state.")).say("Watch A7.")

    assert [result.content[:9] for result in results(state)[1:]] == [
        f"Payment {n}" for n in (2, 3, 4)
    ]
    assert state["actions"] == []


def test_a_tool_that_is_named_as_a_payment_is_not_repeated_even_with_no_mark(provider, on, bank):
    provider.add(PAY, PAY, PAY, "Paid.")

    on(bank.tool(None)).say("Pay A7.")

    assert bank.paid == ["A7"]


def test_a_duplicate_is_never_the_answer(provider, on, bank):
    provider.add(Reply(calls=[PAY, PAY]))

    assert answer(on(bank.tool(return_direct=True)).say("Pay A7.")) == "Payment 1 was made for A7."


def test_a_request_that_is_sent_again_from_before_it_pays_once(provider, on, bank):
    provider.add("Hello.", PAY, "Paid.", PAY, "Paid.")
    thread = on(bank.tool())
    thread.say("Hi.")
    before = thread.graph.get_state(thread.config).config["configurable"]

    for _ in range(2):
        thread.say("Pay A7.", configurable=before)

    assert bank.paid == ["A7"]


@pytest.mark.parametrize("store", [True, None])
@pytest.mark.parametrize("left", ["a first turn", "a later turn", "nothing"])
def test_a_message_that_is_resent_after_a_crash_pays_once(provider, on, bank, left, store):
    thread, bank.faults = on(bank.tool(), store=store), [Killed()]
    if left == "a later turn":
        provider.add("Hello.")
        thread.say("Hi.")
    provider.add(PAY, PAY, "I do not know whether it went through.", PAY, "Paid.")
    with pytest.raises(Killed):
        thread.say("Pay A7.")
    if left == "nothing":  # as after a rollback
        thread.graph.checkpointer.delete_thread(thread.config["configurable"]["thread_id"])

    assert outcomes(thread.say("Pay A7.")) == ["unknown"]
    assert bank.paid == ["A7"]
    assert outcomes(thread.say("Pay A7.")) == ["done"]  # the user has now been told


def test_a_message_that_is_resent_after_a_failed_run_gets_the_recorded_result(provider, on, bank):
    provider.add(PAY, HttpError(402), PAY, "Paid.", PAY, "Paid.")
    thread = on(bank.tool())
    with pytest.raises(ModelRequestError):
        thread.say("Pay A7.")

    assert outcomes(thread.say("Pay A7.")) == ["done"]
    history = thread.graph.get_state_history(thread.config)
    resent = next(s for s in history if s.next and s.values["messages"][-1].type == "human")
    thread.send(None, configurable=resent.config["configurable"])

    assert bank.paid == ["A7"]


def test_the_same_words_are_a_new_request_after_other_talk(provider, on, bank):
    provider.add(PAY, "I do not know. Shall I pay again?", PAY, "Paid.")
    thread, bank.faults = on(bank.tool()), [Killed()]
    with pytest.raises(Killed):
        thread.say("Pay A7.")
    thread.say("Did it work?")

    assert outcomes(thread.say("Pay A7.")) == ["done"]


def test_the_same_words_are_a_new_request_after_an_answer_with_no_write(provider, on, bank):
    provider.add(PAY, "I do not know whether it went through.", PAY, "Paid.")
    thread, bank.faults = on(bank.tool()), [Killed()]
    with pytest.raises(Killed):
        thread.say("Pay A7.")
    thread.say("Pay A7.")

    assert outcomes(thread.say("Pay A7.")) == ["done"]


@pytest.mark.parametrize(("later", "cron"), [(once.RESEND_SECONDS + 1, None), (0, "daily")])
def test_a_failed_run_does_not_swallow_tomorrow_s_write(
    provider, on, bank, monkeypatch, later, cron
):
    provider.add(PAY, HttpError(402), PAY, "Paid.")
    thread = on(bank.tool())
    with pytest.raises(ModelRequestError):
        thread.say("Pay A7.")
    monkeypatch.setattr(once, "time", lambda: time.time() + later)

    thread.say("Pay A7.", configurable={"cron_id": cron})

    assert bank.paid == ["A7", "A7"]


def test_an_unanswered_message_is_nothing_to_another_thread(provider, open_thread, bank):
    provider.add(PAY, HttpError(402), PAY, "Paid.")
    graph = agent([bank.tool()]).copy({"store": InMemoryStore()})
    with pytest.raises(ModelRequestError):
        open_thread(graph).say("Pay A7.")

    open_thread(graph).say("Pay A7.")

    assert bank.paid == ["A7", "A7"]


def test_an_emptied_thread_may_open_with_words_that_were_answered(provider, on, bank):
    provider.add(PAY, "Paid.", PAY, "Paid.")
    thread = on(bank.tool())
    for _ in range(2):
        thread.say("Pay A7.")
        thread.graph.checkpointer.delete_thread(thread.config["configurable"]["thread_id"])

    assert bank.paid == ["A7", "A7"]


def test_a_fork_may_give_another_answer_to_a_tool_that_only_asks(provider, on):
    provider.add(Call("ask"), "Noted.")
    thread = on(tool("ask", description="Ask the user.")(lambda: interrupt("Where?")))
    thread.say("Ask me.")
    thread.send(Command(resume="Paris"))

    fork(thread, "tools")

    assert thread.pauses[0].value == "Where?"


@pytest.mark.parametrize("store", [True, None])
@pytest.mark.parametrize("metadata", [WRITE, None])
def test_a_call_that_was_cut_short_is_not_run_again(provider, on, bank, metadata, store):
    provider.add(PAY, PAY, "I do not know whether it went through.")
    thread, bank.faults = on(bank.tool(metadata), store=store), [Killed()]
    with pytest.raises(Killed):
        thread.say("Pay A7.")

    state = thread.send(None)

    assert bank.paid == ["A7"]
    assert "outcome is unknown" in last(provider.requests[1])["content"]
    assert outcomes(state)[0] == "unknown"


def test_a_safe_call_that_was_cut_short_runs_again_under_its_key(provider, on, bank):
    provider.add(PAY, "Paid.")
    thread, bank.faults = on(bank.tool({**WRITE, "idempotent": True})), [Killed()]
    with pytest.raises(Killed):
        thread.say("Pay A7.")

    assert outcomes(thread.send(None)) == ["done"]
    first, second = bank.keys
    assert first == second == str(uuid.UUID(first))


def test_a_new_process_finds_the_record_even_if_the_reply_was_never_stored(
    provider, open_thread, bank, tmp_path
):
    provider.add(PAY, PAY, "I do not know whether it went through.")
    place, bank.faults = str(tmp_path / "agent.sqlite"), [Killed()]
    question = {"messages": [HumanMessage("Pay A7.", id="question")]}

    def run():
        with open_sqlite_store(place) as store:
            thread = open_thread(agent([bank.tool()]).copy({"store": store}))
            return thread.send(question, configurable={"thread_id": "one"})

    with pytest.raises(Killed):
        run()

    assert outcomes(run()) == ["unknown"]
    assert bank.paid == ["A7"]


def test_a_cancelled_run_does_not_pay_again(provider):
    paid = []

    async def main():
        paying = asyncio.Event()

        @tool
        async def pay(order: str) -> str:
            """Pay for an order."""
            paid.append(order)
            paying.set()
            await asyncio.Event().wait()

        graph, config = agent([pay]), {"configurable": {"thread_id": "one"}}
        run = asyncio.create_task(graph.ainvoke({"messages": "Pay A7."}, config))
        await paying.wait()
        run.cancel()
        await asyncio.wait([run])
        return await graph.ainvoke(None, config)

    provider.add(PAY, "I do not know whether it went through.")

    assert outcomes(asyncio.run(main())) == ["unknown"]
    assert paid == ["A7"]


@pytest.mark.parametrize("metadata", [WRITE, None])
@pytest.mark.parametrize("before", ["tools", "agent model"])
def test_a_fork_gets_the_recorded_result(provider, on, bank, before, metadata):
    provider.add(PAY, "Paid.", *[PAY] * (before != "tools"), "It is paid.")
    thread = on(bank.tool(metadata))
    thread.say("Pay A7.")

    state = fork(thread, before)

    assert bank.paid == ["A7"]
    assert results(state)[0].content.startswith("Payment 1 was made for A7.")
    assert results(state)[0].tool_call_id == state["messages"][1].tool_calls[0]["id"]
    assert (answer(state), outcomes(state)) == ("It is paid.", ["done"] * bool(metadata))


def test_a_fork_does_not_run_a_failed_call_again(provider, on, bank):
    provider.add(PAY, "It failed.", "It failed.")
    thread, bank.faults = on(bank.tool()), [ValueError("declined")]
    thread.say("Pay A7.")

    assert outcomes(fork(thread, "tools")) == ["failed"]
    assert bank.paid == ["A7"]


@pytest.mark.own_loop
@pytest.mark.parametrize("extra", [{"paid": date(2026, 3, 4)}, {"paid": "x" * MAX_RESULT_CHARS}])
def test_a_recorded_command_keeps_its_update_if_that_is_small(provider, on, extra):
    class State(MessagesState):
        paid: object

    ran = []

    @tool
    def pay(order: str, call_id: Annotated[str, InjectedToolCallId]) -> Command:
        """Pay for an order."""
        ran.append(order)
        return Command(update={"messages": [ToolMessage("Paid.", tool_call_id=call_id)], **extra})

    provider.add(PAY, "Paid.", "Paid.")
    thread = on(pay, state_schema=State)
    thread.say("Pay A7.")

    state = fork(thread, "tools")

    assert (ran, results(state)[0].content) == (["A7"], "Paid.")
    assert state.get("paid") == (extra["paid"] if isinstance(extra["paid"], date) else None)


def test_a_rejection_after_a_rolled_back_approval_tells_what_happened(provider, on, bank):
    provider.add(PAY, "Paid.", "It had been paid already.")
    thread = on(bank.tool(), approve_tools=["pay"])
    thread.say("Pay A7.")
    paused = InMemorySaver()
    paused.storage, paused.writes, paused.blobs = copies(thread.graph.checkpointer)
    thread.decide(APPROVE)
    thread.graph = thread.graph.copy({"checkpointer": paused})

    state = thread.decide(REJECT)

    assert (bank.paid, outcomes(state)) == (["A7"], ["done"])
    assert "started before that" in results(state)[0].content


def test_a_copy_of_a_paused_thread_shares_its_records(provider, on, bank):
    provider.add(PAY, "Paid.", "Paid.")
    thread = on(bank.tool(), approve_tools=["pay"])
    thread.say("Pay A7.")
    saver, own = thread.graph.checkpointer, thread.config["configurable"]["thread_id"]
    storage, writes, blobs = copies(saver)
    saver.storage["copy"] = storage[own]
    saver.writes.update({("copy", *key[1:]): value for key, value in writes.items()})
    saver.blobs.update({("copy", *key[1:]): value for key, value in blobs.items()})

    thread.decide(APPROVE)

    assert outcomes(thread.decide(APPROVE, configurable={"thread_id": "copy"})) == ["done"]
    assert bank.paid == ["A7"]


@pytest.mark.own_loop
def test_an_approval_does_not_pass_to_other_arguments(provider, on, bank):
    provider.add(PAY, "I did not pay.")
    thread = on(bank.tool(), approve_tools=["pay"], interrupt_after=["approve"])
    reply = thread.say("Pay A7 or B2.")["messages"][-1]
    thread.decide(APPROVE)
    reply.tool_calls[0]["args"]["order"] = "B2"

    state = thread.send(Command(update={"messages": [reply]}))

    assert bank.paid in ([], ["A7"])
    assert state["stop_reason"] == "completed"


def test_one_message_object_sent_to_two_threads_pays_in_each(provider, on, bank):
    provider.add(*[Call("pay", {"order": "A7"}, "c1"), "Paid."] * 2)
    thread, question = on(bank.tool()), {"messages": [HumanMessage("Pay A7.", id="1")]}

    for name in ("one", "two"):
        thread.send(question, configurable={"thread_id": name})

    assert len(set(bank.keys)) == 2


def test_a_tool_s_own_interrupt_resumes_and_then_counts_as_finished(provider, on):
    paid = []

    @tool
    def pay(order: str) -> str:
        """Pay for an order."""
        paid.append(interrupt("From which account?"))
        return "Paid."

    pay.metadata = WRITE
    provider.add(PAY, "Paid.", "Paid.")
    thread = on(pay)
    thread.say("Pay A7.")

    assert outcomes(thread.send(Command(resume="savings"))) == ["done"]
    assert outcomes(fork(thread, "tools")) == ["done"]
    assert paid == ["savings"]


def test_without_error_handling_a_call_that_raised_can_be_resumed(provider, on, bank):
    provider.add(PAY, "Paid.")
    thread, bank.faults = on(bank.tool(), error_handling=False), [ValueError("declined")]
    with pytest.raises(ValueError, match="declined"):
        thread.say("Pay A7.")

    assert outcomes(thread.send(None)) == ["done"]


def test_a_write_that_cannot_be_recorded_is_not_run(provider, on, bank):
    class Down(InMemoryStore):
        def batch(self, ops):
            raise ConnectionError("the database is down")

        async def abatch(self, ops):
            return self.batch(ops)

    provider.add(Reply(calls=[PAY, Call("weather", {"city": "Oslo"})]), "I could not pay.")

    state = on(bank.tool(), weather, store=Down()).say("Pay A7.")

    assert results(state)[1].status == "success"
    assert (bank.paid, outcomes(state)) == ([], ["refused"])
    assert "the database is down" in results(state)[0].content


def test_records_expire_and_are_removed(provider, on, bank, monkeypatch):
    provider.add(PAY, "Paid.", Call("pay", {"order": "B2"}), "Paid.")
    thread = on(bank.tool())
    thread.say("Pay A7.")
    (old,) = thread.graph.store.search(("surefoot", "calls"))
    later = time.time() + KEPT_SECONDS + 1
    monkeypatch.setattr(records, "time", lambda: later)

    thread.say("Pay B2.")

    (new,) = thread.graph.store.search(("surefoot", "calls"))
    assert new.key != old.key


@pytest.mark.parametrize("kind", [list[str], Annotated[list[str], operator.add]])
def test_a_state_with_its_own_actions_keeps_them(provider, on, bank, kind):
    class State(MessagesState):
        actions: kind

    provider.add(PAY, PAY, "Paid.")

    state = on(bank.tool(), state_schema=State).send({"messages": "Pay A7.", "actions": ["mine"]})

    assert (state["actions"], bank.paid) == (["mine"], ["A7"])


@pytest.mark.own_loop
def test_a_misspelt_effect_is_an_error(provider, bank):
    with pytest.raises(ValueError, match="'wirte'"):
        agent([bank.tool({"effect": "wirte"})])


def test_there_is_no_key_outside_a_call():
    with pytest.raises(RuntimeError, match="inside a tool"):
        idempotency_key()
