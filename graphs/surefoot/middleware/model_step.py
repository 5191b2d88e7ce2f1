"""The `reflect`, `agent` and `ground` nodes, within one of another agent's model calls."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from langchain.agents.middleware.types import ExtendedModelResponse, ModelRequest, ModelResponse
from langchain.agents.structured_output import ToolStrategy
from langchain_core.messages import AIMessage, BaseMessage, SystemMessage, ToolMessage
from langchain_core.runnables import Runnable, RunnableLambda
from langgraph.types import Command

from surefoot.common.concurrency import ASYNC
from surefoot.loop.agent import agent
from surefoot.loop.ground import ground
from surefoot.loop.limits import GraphSteps
from surefoot.loop.reflect import reflect
from surefoot.loop.state import TURN
from surefoot.loop.step import Step
from surefoot.loop.tools import refuse
from surefoot.providers import PreparedModel, prepare_model

_NO_GRAPH = GraphSteps(asking=0, tools=0, ending=0)
_ADDED_UP = (TURN, "usage", "errors", "reasoning_steps")  # a step reads these from its update too


class ModelStep:
    """Asks until there is a call to run or an answer to keep, so it needs no edges of its own."""

    def __init__(
        self, step: Step, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], Any]
    ) -> None:
        self._request = request
        self._handler = handler
        self._step = step
        self._written: list[BaseMessage] = []
        self._response: ModelResponse[Any] = ModelResponse([])
        model = prepare_model(request.model, loop_retries=step.policies.error_handling is not None)
        step.spec = replace(
            step.spec,
            model=self._through_handler(model),
            fallback_models=list(map(self._through_handler, step.spec.fallback_models)),
            provider_tools=[*request.tools, *_output_schemas(request)],
            prompt=request.system_message,
            name=step.config.get("metadata", {}).get("lc_agent_name"),
        )

    async def run(self) -> ExtendedModelResponse[Any]:
        step, thread = self._step, self._step.messages
        after_tools = bool(step.turn.get("steps")) and thread[-1].type == "tool"
        while True:
            if after_tools:
                await reflect(self._seeing(thread))
            await agent(self._seeing(self._request.messages), _NO_GRAPH)
            reply: AIMessage = step.update.pop("messages")[0]
            refusals = [refuse(step, call) for call in reply.invalid_tool_calls]
            self._written += [reply, *refusals]
            if reply.tool_calls:
                return self._finished(self._output_results(reply))
            after_tools = bool(refusals)
            if not refusals:
                await ground(self._seeing(thread), _NO_GRAPH)
                if step.update.pop("messages", None) is None:
                    return self._finished([])
                self._written.pop()  # the draft is sent back

    def _seeing(self, messages: Sequence[BaseMessage]) -> Step:
        """The step, as a later node would find the state."""
        step = self._step
        written = {key: value for key, value in step.update.items() if key not in _ADDED_UP}
        state = {**step.state, **written, "messages": [*messages, *self._written]}
        return replace(step, state=state)

    def _output_results(self, reply: AIMessage) -> list[BaseMessage]:
        """The agent answers a call for structured output itself, under the id that it came with."""
        received, *results = self._response.result
        assert isinstance(received, AIMessage)
        if len(received.tool_calls) != len(reply.tool_calls):
            self._response = ModelResponse([])  # it may have been made from a call that was cut off
            return []
        ids = {a["id"]: b["id"] for a, b in zip(received.tool_calls, reply.tool_calls, strict=True)}
        return [
            m.model_copy(update={"tool_call_id": ids[m.tool_call_id]})
            if isinstance(m, ToolMessage)
            else m
            for m in results
        ]

    def _finished(self, results: list[BaseMessage]) -> ExtendedModelResponse[Any]:
        update, structured = self._step.update, self._response.structured_response
        if results and structured is not None:
            update["stop_reason"] = "completed"
        response = ModelResponse([*self._written, *results], structured)
        return ExtendedModelResponse(response, Command(update=update))

    def _through_handler(self, model: PreparedModel) -> PreparedModel:
        no_tools: dict[str, Any] = {"tools": [], "tool_choice": None, "response_format": None}
        return replace(
            model,
            with_tools=self._sender(model=model.with_tools),
            without_tools=self._sender(model=model.without_tools, **no_tools),
        )

    def _sender(self, **changes: Any) -> Runnable[Any, Any]:
        def send(messages: list[Any]) -> Any:
            system = messages[0] if isinstance(messages[0], SystemMessage) else None
            rest = messages[1:] if system else messages
            self._response = ModelResponse([])
            return self._handler(
                self._request.override(system_message=system, messages=rest, **changes)
            )

        def received(response: ModelResponse[Any]) -> BaseMessage:
            self._response = response
            return response.result[0]

        async def asend(messages: list[Any]) -> BaseMessage:
            return received(await send(messages))

        is_async = self._step.runner is ASYNC
        return RunnableLambda(asend if is_async else lambda m: received(send(m)), name="attempt")


def _output_schemas(request: ModelRequest[Any]) -> list[dict[str, Any]]:
    """The agent adds them to the request later, but they are callable and cost tokens."""
    if request.response_format is None:
        return []
    schema: Any = getattr(request.response_format, "schema", request.response_format)
    return [
        {"name": s.name, "parameters": s.json_schema} for s in ToolStrategy(schema).schema_specs
    ]
