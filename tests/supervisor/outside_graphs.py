"""Graphs that are not ours. The tests import them, and a second server serves them."""

import asyncio
import json
import operator
import time
from pathlib import Path
from typing import Annotated, TypedDict

from langchain_core.messages import RemoveMessage
from langchain_core.runnables import RunnableLambda
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import interrupt


def said(state):
    return state["messages"][-1].text


def saying(text):
    return {"messages": [{"role": "assistant", "content": text}]}


def chain(*nodes, state=MessagesState, **options):
    graph = StateGraph(state).add_sequence([(f"step{at}", node) for at, node in enumerate(nodes)])
    return graph.add_edge(START, "step0").compile(**options)


def note(state, text):
    """The task ends in the path of a file, where the graph notes its work."""
    with Path(said(state).rpartition(" ")[2]).open("a") as file:
        file.write(f"{text}\n")


class Counting(MessagesState):
    turns: int


def _echo(state):
    words = " / ".join(message.text for message in state["messages"] if message.type == "human")
    turns = state.get("turns", 0) + 1
    return {**saying(f"Turn {turns}: {words}"), "turns": turns}


def _spy(state, config, runtime):
    seen = [config["configurable"], config["metadata"], runtime.context, state]
    return saying(json.dumps(seen, default=repr))


def _questions(state):
    day = interrupt({"question": "Which day?"})
    return saying(f"I have booked {interrupt({'question': f'Where, on {day}?'})} for {day}.")


async def _asleep(state):
    note(state, "started")
    await asyncio.sleep(60)


def _sleep(state):
    note(state, "started")
    time.sleep(3)


def _break(state):
    raise ValueError("The timetable is missing.")


def _moderate(state):
    if "rude" in said(state):
        return {"messages": [RemoveMessage(id=state["messages"][-1].id)]}
    return saying("Welcome.")


class Both(MessagesState):
    answers: Annotated[list, operator.add]


_both = StateGraph(Both)
_both.add_node("left", lambda _: {"answers": [f"left={interrupt('Left?')}"]})
_both.add_node("right", lambda _: {"answers": [f"right={interrupt('Right?')}"]})
_both.add_node("end", lambda state: saying(" ".join(sorted(state["answers"]))))
_both.add_edge(START, "left").add_edge(START, "right").add_edge(["left", "right"], "end")


class Stopping(MessagesState):
    stop_reason: str
    usage: str
    actions: list


class Citing(MessagesState):
    citations: list


SOURCE = {"url": "https://example.com/rome", "title": "Rome", "numbers": [1]}


class NoMessages(TypedDict):
    question: str


echo = chain(_echo, state=Counting, name="echo")
spy = chain(_spy)
asks = chain(lambda state: note(state, "prepared"), _questions, name="asks")
both = _both.compile()
slow = chain(RunnableLambda(_sleep, _asleep), lambda state: note(state, "went on"), name="slow")
broken = chain(_break)
silent = chain(lambda _: None)
terse = chain(lambda _: saying("Booking confirmed, reference ZX81."))
refuses = chain(lambda _: saying("I could not book it."))
stops = chain(
    lambda _: {**saying("Half of it."), "stop_reason": "tired", "usage": "much", "actions": [1]},
    state=Stopping,
)
cites = chain(lambda _: {**saying("It has 7 hills [1]."), "citations": [SOURCE]}, state=Citing)
moderates = chain(_moderate)
halts = chain(
    lambda _: saying("Shall I?"), lambda _: saying("Went on."), interrupt_before=["step1"]
)
unfit = chain(lambda _: None, state=NoMessages)

SERVED = (
    "echo",
    "spy",
    "asks",
    "both",
    "slow",
    "broken",
    "silent",
    "terse",
    "refuses",
    "stops",
    "cites",
    "moderates",
    "halts",
)
