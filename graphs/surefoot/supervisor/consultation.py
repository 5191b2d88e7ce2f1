"""The `consult` tool: a member does one task in a clean context, and reports to its supervisor.

Each call is a graph task of its own. So several run at once, a failure or an interrupt in one
leaves the others' results, and resuming repeats none of them.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Annotated, Any

from langchain_core.messages import BaseMessage, HumanMessage, ToolMessage
from langchain_core.tools import BaseTool, StructuredTool
from langgraph.errors import GraphBubbleUp, is_invalid_resume
from langgraph.graph.state import CompiledStateGraph
from langgraph.types import Command

from surefoot.concurrency import ASYNC, BLOCKING, Runner, run_blocking
from surefoot.loop.additions import without_postscript
from surefoot.reliability.errors import diagnose
from surefoot.supervisor.handoff import Runtime
from surefoot.text import plain_text

GraphOf = Callable[[str], CompiledStateGraph[Any, Any, Any, Any]]
_POSTSCRIPT = "consulted_postscript"


def consult_tool(names: Sequence[str], graph_of: GraphOf) -> BaseTool:
    def consult(
        runtime: Runtime,
        agent: Annotated[str, f"One of: {', '.join(names)}"],
        task: Annotated[str, "The whole task: the agent sees nothing else"],
    ) -> Any:
        return run_blocking(_consult(BLOCKING, names, graph_of, runtime, agent, task))

    async def aconsult(runtime: Runtime, agent: str, task: str) -> Any:
        return await _consult(ASYNC, names, graph_of, runtime, agent, task)

    return StructuredTool.from_function(
        consult,
        aconsult,
        description="Get an agent's answer to a task, for you to use. Several calls run at once.",
        metadata={"timeout": None},  # the member's own limits end it
    )


def consulted_postscripts(turn: Sequence[BaseMessage]) -> list[str]:
    """What code added to the answers of consulted members, for the user rather than the model."""
    artifacts = (getattr(message, "artifact", None) for message in turn)
    return [a[_POSTSCRIPT] for a in artifacts if isinstance(a, dict) and a.get(_POSTSCRIPT)]


async def _consult(
    runner: Runner, names: Sequence[str], graph_of: GraphOf, runtime: Runtime, agent: str, task: str
) -> ToolMessage | Command[Any]:
    result = partial(ToolMessage, tool_call_id=runtime.tool_call_id, name="consult")
    name = next(
        (known for known in names if known.casefold() == agent.lstrip("@").casefold()), None
    )
    if name is None or not task.strip():
        return result(
            f"Error: give a task, and one of these agents: {', '.join(names)}.", status="error"
        )

    # Streamed rather than invoked, so that the usage of a member that fails is known too.
    state: dict[str, Any] = {}
    start = {"messages": [HumanMessage(task)]}

    def follow() -> None:
        for values in graph.stream(start, runtime.config, stream_mode="values"):
            state.update(values)

    async def afollow() -> None:
        async for values in graph.astream(start, runtime.config, stream_mode="values"):
            state.update(values)

    try:
        graph = await runner.call(partial(graph_of, name))
        await runner.call(follow, afollow)
    except Exception as error:
        if isinstance(error, GraphBubbleUp) or is_invalid_resume(error):
            raise
        message = result(
            f"Error: {name} gave no answer ({diagnose(error).message})", status="error"
        )
    else:
        whole = state["messages"][-1]
        answer = plain_text(without_postscript(whole).content)
        added = plain_text(whole.content)[len(answer) :].strip()
        message = result(
            f"{name} answered{_caveat(state)}: {answer}", artifact={_POSTSCRIPT: added}
        )
    spent = {key: state[key] for key in ("usage", "errors") if state.get(key)}
    return Command(update={"messages": [message], **spent})


def _caveat(state: dict[str, Any]) -> str:
    reason = state["stop_reason"]
    if reason == "ungrounded":
        return ", with claims that its own evidence does not support"
    return "" if reason == "completed" else f", but had to stop early ({reason})"
