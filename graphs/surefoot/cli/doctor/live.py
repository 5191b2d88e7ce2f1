"""The checks that call the model. They run `react-reliable` on a thread in memory."""

from collections.abc import AsyncIterator
from typing import Any

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.errors import GraphRecursionError
from langgraph.store.memory import InMemoryStore
from langgraph.types import Command

from surefoot.cli.describing import describe_usage
from surefoot.cli.doctor.context import check_context
from surefoot.cli.doctor.finding import Code, Finding
from surefoot.cli.graphs import load_graph
from surefoot.cli.output import error_text
from surefoot.common.text import plain_text, shorten
from surefoot.environment import read_environment
from surefoot.reliability.errors import ModelRequestError

_MAX_STEPS = 6
_QUESTION = "Use the calculator tool to work out 48271 * 7919, then give the result in digits."
_PRODUCT = str(48271 * 7919)
_LIMITS = ("loop", "step_limit", "token_limit", "cost_limit")

State = dict[str, Any]


async def check_model() -> AsyncIterator[Finding]:
    try:
        state = await _run_turn("Reply with the word: ready", tools=[])
    except Exception as error:
        yield Finding(error_text(error), _failure_code(error))
        return
    for fault in state["errors"]:
        yield Finding(f"an attempt failed: {fault['message']}", warning=True)
    yield _check_reply(state) or Finding(f"it answered; {describe_usage(state['usage'])}")
    if context := await check_context(read_environment()):
        yield context


async def check_tool_loop() -> AsyncIterator[Finding]:
    try:
        state = await _run_turn(_QUESTION, tools=["calculator"])
    except Exception as error:
        yield Finding(error_text(error), _failure_code(error))
        return
    yield _check_reply(state) or _check_calculator_use(state)


async def _run_turn(question: str, tools: list[str]) -> State:
    graph = load_graph("react-reliable", checkpointer=InMemorySaver(), store=InMemoryStore())
    steps = min(read_environment().agent_recursion_limit or _MAX_STEPS, _MAX_STEPS)
    # Grounding would ask again, and hide what the model does by itself.
    settings = {"tools": tools, "max_steps": steps, "grounding": False}
    config: RunnableConfig = {"configurable": {"thread_id": "doctor"}}
    state: State = await graph.ainvoke({"messages": question}, config, context=settings)
    while paused := state.get("__interrupt__"):  # the deployment guards even the calculator
        decisions = [{"type": "approve"} for _ in paused[0].value["action_requests"]]
        state = await graph.ainvoke(Command(resume={"decisions": decisions}), config)
    return state


def _failure_code(error: Exception) -> Code:
    if isinstance(error, ModelRequestError):
        return "model_api_failed"
    return "recursion_limit_exceeded" if isinstance(error, GraphRecursionError) else "graph_failed"


def _check_reply(state: State) -> Finding | None:
    """Report a turn that raised nothing, yet got no whole reply from the model."""
    if state["stop_reason"] in ("truncated", "filtered"):
        return Finding(f"the reply was {state['stop_reason']}", "model_api_failed")
    faults = [fault for fault in state["errors"] if fault["source"] == "model"]
    if faults and not state["usage"]["model_calls"]:
        return Finding(faults[-1]["message"], "model_api_failed")
    return None


def _check_calculator_use(state: State) -> Finding:
    results = [message for message in state["messages"] if message.type == "tool"]
    answer = shorten(state["messages"][-1].text, 200)
    if results and all(result.status == "error" for result in results):
        return Finding(shorten(plain_text(results[-1].content), 300), "tool_execution_failed")
    if state["stop_reason"] in _LIMITS:
        text = f"the turn ended with {state['stop_reason']}; {describe_usage(state['usage'])}"
        return Finding(text, "recursion_limit_exceeded")
    if not results:
        return Finding(f"the model answered without the calculator: {answer}", "tool_not_called")
    if _PRODUCT not in "".join(filter(str.isdigit, state["messages"][-1].text)):
        return Finding(f"the answer lacks the result, {_PRODUCT}: {answer}", "graph_failed")
    return Finding(f"it used the calculator and gave its result; {describe_usage(state['usage'])}")
