"""The model nodes with no feature on, which do just what LangGraph's prebuilt agent does."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, SystemMessage, ToolMessage
from langchain_core.runnables import Runnable, RunnableConfig
from langgraph.errors import ErrorCode, create_error_message
from langgraph.graph import END, START
from langgraph.prebuilt import ToolNode
from langgraph.runtime import Runtime

from surefoot.common.concurrency import Runner
from surefoot.internals.graph import RunnableCallable
from surefoot.loop.graph import Graph, Version, branch
from surefoot.loop.routes import STRUCTURED, PlainRoutes
from surefoot.loop.state import HOOK_KEYS, extend_schema, read, with_messages
from surefoot.loop.step import dual_node, invoke
from surefoot.loop.structured import ResponseFormat

Update = dict[str, Any]


@dataclass(frozen=True)
class PlainAgent:
    model: Callable[[Runner, Any, Runtime[Any]], Awaitable[Runnable[Any, Any]]]
    prompt: SystemMessage | Runnable[Any, Any] | None
    name: str | None
    response_format: ResponseFormat | None

    async def call_model(
        self, runner: Runner, state: Any, runtime: Runtime[Any], config: RunnableConfig
    ) -> Update:
        messages = read(state, "llm_input_messages") or read(state, "messages")
        if messages is None:
            raise ValueError(
                f"Expected input to call_model to have a 'messages' key, but got {state}"
            )
        _require_results(messages)
        state = with_messages(state, messages)
        chain = self._prompt_runnable() | await self.model(runner, state, runtime)
        reply = await invoke(runner, chain, state, config)
        reply.name = self.name
        if self._out_of_steps(reply, read(state, "remaining_steps")):
            reply = AIMessage(
                id=reply.id, content="Sorry, need more steps to process this request."
            )
        return {"messages": [reply]}

    async def structured_response(
        self, runner: Runner, state: Any, runtime: Runtime[Any], config: RunnableConfig
    ) -> Update:
        assert self.response_format
        prompt = [self.response_format.prompt] if self.response_format.prompt else []
        model = self.response_format.ask_of(await self.model(runner, state, runtime))
        response = await invoke(runner, model, [*prompt, *read(state, "messages")], config)
        return {"structured_response": response}

    def _prompt_runnable(self) -> Runnable[Any, Any]:
        if isinstance(self.prompt, Runnable):
            return self.prompt
        opening = [self.prompt] if self.prompt else []
        return RunnableCallable(lambda state: [*opening, *read(state, "messages")], name="Prompt")

    def _out_of_steps(self, reply: BaseMessage, remaining: int | None) -> bool:
        if remaining is None or not isinstance(reply, AIMessage):
            return False
        return remaining < (2 if reply.tool_calls else 1)


def _require_results(messages: list[Any]) -> None:
    answered = {message.tool_call_id for message in messages if isinstance(message, ToolMessage)}
    replies = (message for message in messages if isinstance(message, AIMessage))
    unanswered = [call for r in replies for call in r.tool_calls if call["id"] not in answered]
    if unanswered:
        message = (
            "Found AIMessages with tool_calls that do not have a corresponding ToolMessage: "
            f"{unanswered[:3]}. With any reliability feature on, such a history is repaired."
        )
        raise ValueError(
            create_error_message(message=message, error_code=ErrorCode.INVALID_CHAT_HISTORY)
        )


def add_plain_loop(
    graph: Graph, plain: PlainAgent, tool_node: ToolNode, hooks: Mapping[str, Any], version: Version
) -> None:
    """Add the loop with no feature on, node for node and edge for edge as the prebuilt agent's."""
    state = graph.state_schema
    if "pre_model_hook" in hooks:
        state = extend_schema(state, HOOK_KEYS, "CallModelInputSchema")
    graph.add_node(
        "agent", dual_node(plain.call_model, "call_model", trace=True), input_schema=state
    )
    if tool_node.tools_by_name:
        graph.add_node("tools", tool_node)
    for name, hook in hooks.items():
        graph.add_node(name, hook)
    if plain.response_format:
        graph.add_node(STRUCTURED, dual_node(plain.structured_response, STRUCTURED, trace=True))

    direct = {name for name, tool in tool_node.tools_by_name.items() if tool.return_direct}
    routes = PlainRoutes(set(graph.nodes), version, direct)
    replied = "post_model_hook" if "post_model_hook" in hooks else "agent"
    graph.add_edge(START, routes.to_model)
    if "pre_model_hook" in hooks:
        graph.add_edge("pre_model_hook", "agent")
    if replied != "agent":
        graph.add_edge("agent", replied)
    if "tools" not in graph.nodes:
        graph.add_edge(replied, routes.to_end)
        return
    back = [routes.to_model] if replied != "agent" else []
    branch(graph, replied, routes.after_reply, *back, "tools", routes.to_end)
    if direct:
        branch(graph, "tools", routes.after_tools, routes.to_model, END)
    else:
        graph.add_edge("tools", routes.to_model)
