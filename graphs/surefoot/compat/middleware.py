"""`ReliabilityMiddleware`: the loop's nodes and routes, run inside another agent's hooks."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, fields, replace
from functools import cache, partial
from typing import Annotated, Any, Unpack, get_args, get_origin

from langchain.agents.middleware.types import (
    AgentMiddleware,
    AgentState,
    ExtendedModelResponse,
    ModelRequest,
    ModelResponse,
    OmitFromInput,
    PrivateStateAttr,
    ToolCallRequest,
)
from langchain.agents.structured_output import ToolStrategy
from langchain_core.messages import AIMessage, BaseMessage, SystemMessage, ToolMessage
from langchain_core.runnables import Runnable, RunnableLambda
from langgraph.config import get_config
from langgraph.graph import END
from langgraph.prebuilt import ToolNode
from langgraph.runtime import Runtime, get_runtime
from langgraph.types import Command

from surefoot.common.concurrency import ASYNC, BLOCKING, Runner, run_blocking
from surefoot.common.schemas import Key, emptied, extend_schema, read, turn_start
from surefoot.internals.graph import agent_name, is_deep_agent_tool, reducer_of, write_state
from surefoot.loop import display, turn
from surefoot.loop.graph import keys_for, nodes_for
from surefoot.loop.run import join_run
from surefoot.loop.stages import Work
from surefoot.loop.state import ENDED, GUIDANCE, HELD_CALLS, REPLIES, TURN
from surefoot.loop.step import Step
from surefoot.loop.tool_call import answer_call
from surefoot.policies.citations import has_our_citations
from surefoot.policies.options import ALL_ON, Options, read_options, spec_for, takes_options
from surefoot.policies.recall import RECALL, Recall, is_recall, recall_beside
from surefoot.policies.receipt import Receipt, ReceiptAside, add_actions, aside
from surefoot.providers import PreparedModel, prepare_model
from surefoot.reliability.actions import ACTIONS, facts_of
from surefoot.reliability.citations import CITATIONS


class ReliabilityMiddleware(AgentMiddleware[Any, Any, Any]):
    """Runs Surefoot's loop inside another agent's model and tool calls.

    The options are those of `create_react_agent`, but each feature is on until you turn it off.
    They are one middleware because they work together: an overflow shrinks the budget, and
    guidance has to fit in it. List it last, so that it sees each request as it will be sent.
    """

    @takes_options(ALL_ON)
    def __init__(self, **options: Unpack[Options]) -> None:
        chosen = read_options({**ALL_ON, **options})
        self._spec = spec_for(
            chosen,
            _no_model,
            ToolNode([]),
            direct_only_alone=True,
            raw_errors=not chosen["error_handling"] and not chosen["fallback_models"],
        )
        self.tools = list(self._spec.tools.tools_by_name.values())  # the other agent runs them
        self._spec = replace(self._spec, tools=ToolNode([]))
        policies = list(map(type, self._spec.policies))
        self._nodes = nodes_for(policies)
        self._spec_aside = replace(self._spec, policies=list(map(aside, self._spec.policies)))
        keys = keys_for([*policies, ReceiptAside])
        self._keys = {name: _marked(key) for name, key in keys.items()}
        self.state_schema = extend_schema(AgentState, self._keys, "ReliabilityState")
        if "approve" in self._nodes:
            self.__class__ = _with_approve_node(type(self))  # type: ignore[arg-type]

    def before_agent(self, state: Any, runtime: Runtime[Any]) -> dict[str, Any]:
        (unused,) = ReceiptAside.keys if _has_our_actions() else Receipt.keys
        keys = {name: key for name, key in self._keys.items() if name != unused}
        if not has_our_citations(get_config()):
            del keys[CITATIONS]
        stale = emptied(state, "structured_response") if "structured_response" in keys else {}
        return turn_start(keys, state) | stale

    async def abefore_agent(self, state: Any, runtime: Runtime[Any]) -> dict[str, Any]:
        return self.before_agent(state, runtime)

    def wrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], ModelResponse[Any]]
    ) -> ExtendedModelResponse[Any]:
        call = _ModelCall(self._step(BLOCKING, request.state), request, handler)
        return run_blocking(call.run(self._nodes))

    async def awrap_model_call(
        self,
        request: ModelRequest[Any],
        handler: Callable[[ModelRequest[Any]], Awaitable[ModelResponse[Any]]],
    ) -> ExtendedModelResponse[Any]:
        return await _ModelCall(self._step(ASYNC, request.state), request, handler).run(self._nodes)

    def wrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Any]
    ) -> Any:
        return run_blocking(_tool_call(self._step(BLOCKING, request.state), request, handler))

    async def awrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Awaitable[Any]]
    ) -> Any:
        return await _tool_call(self._step(ASYNC, request.state), request, handler)

    def _step(self, runner: Runner, state: Any) -> Step:
        spec = self._spec if _has_our_actions() else self._spec_aside
        return Step(runner, spec, state, state, get_runtime(), get_config())


def _has_our_actions() -> bool:
    """The other agent's own state may use that name, and its schema wins."""
    return reducer_of(get_config(), ACTIONS) is add_actions


@cache
def _with_approve_node(kind: type[ReliabilityMiddleware]) -> type[ReliabilityMiddleware]:
    """`create_agent` adds a node for any class that has `after_model`, so only this one has it.

    A pause needs that node. Within the model's own, resuming would ask the model again.
    """

    async def approve(step: Step) -> None:
        if step[HELD_CALLS]:
            await join_run(step)
            await turn.approve(step)
            write_state(step.config, step.update)

    # A subclass may have these hooks too, and what they return is the node's result.
    def after_model(self: ReliabilityMiddleware, state: Any, runtime: Runtime[Any]) -> Any:
        run_blocking(approve(self._step(BLOCKING, state)))
        return kind.after_model(self, state, runtime)

    async def aafter_model(self: ReliabilityMiddleware, state: Any, runtime: Runtime[Any]) -> Any:
        await approve(self._step(ASYNC, state))
        if kind.aafter_model is AgentMiddleware.aafter_model:
            return kind.after_model(self, state, runtime)
        return await kind.aafter_model(self, state, runtime)

    return type(kind.__name__, (kind,), {"after_model": after_model, "aafter_model": aafter_model})


async def _tool_call(
    step: Step, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Any]
) -> Any:
    if request.tool is None and step.spec.policy(Recall) is not None:
        renamed = recall_beside(request.runtime.tools)
        if renamed.name == request.tool_call["name"]:
            request = request.override(tool=renamed)
    tools = [request.tool] if request.tool else []
    step.spec = replace(step.spec, provider_tools=tools, name=agent_name(step.config))
    await join_run(step)
    work = partial(handler, request)
    forms = (None, work) if step.runner is ASYNC else (work, None)
    # A deep agent's own tools run whole subagents and commands, under limits of their own.
    unlimited = is_deep_agent_tool(request.tool)
    outputs = await answer_call(
        step,
        request.tool_call,
        request.tool,
        lambda deadline: step.runner.call(*forms, deadline=None if unlimited else deadline),
    )
    write_state(step.config, step.update)  # not as a `Command`: other middleware expects a result
    return outputs[0] if len(outputs) == 1 else outputs


@dataclass(frozen=True, kw_only=True)
class _ThroughHandler(PreparedModel):
    """A model whose requests the other agent makes. That agent also binds the tools."""

    sender: Callable[[dict[str, Any]], Runnable[Any, Any]]
    has_tools: bool

    def runnable(self, *, may_call: bool) -> Runnable[Any, Any]:
        changes: dict[str, Any] = {"model": super().runnable(may_call=may_call)}
        if not may_call:
            choice = self.profile.no_calls if self.has_tools else None
            changes |= {"tool_choice": choice, "response_format": None}
            changes |= {} if choice else {"tools": []}
        return self.sender(changes)


class _ModelCall:
    """One model call of the other agent, in which the turn goes on until it needs that agent."""

    def __init__(
        self, step: Step, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], Any]
    ) -> None:
        if step.spec.policy(Recall):
            request = _with_recall(request)
        self._request = request
        self._handler = handler
        self._step = step
        self._response: ModelResponse[Any] = ModelResponse([])
        model = prepare_model(
            request.model,
            loop_retries=step.spec.error_handling is not None,
            sampling=step.spec.sampling,
        )
        step.spec = replace(
            step.spec,
            model=self._through_handler(model),
            fallback_models=list(map(self._through_handler, step.spec.fallback_models)),
            provider_tools=[*request.tools, *_output_schemas(request)],
            prompt=request.system_message,
            name=agent_name(step.config),
        )

    async def run(self, nodes: dict[str, Work]) -> ExtendedModelResponse[Any]:
        """Follow the loop's routes to a call that has to run, or to the end of the turn."""
        step, thread, routes = self._step, self._step.messages, turn.Routes(nodes)
        await join_run(step)
        written: list[BaseMessage] = []
        step[ENDED] = False  # whether a tool ends the run is for the other agent to decide
        after_tools = step[REPLIES] and thread[-1].type == "tool"
        node = routes.to_reflection if after_tools else routes.to_model
        while node != END:
            if node in ("approve", "tools"):
                reply = written[-1]
                assert isinstance(reply, AIMessage)
                for call in reply.invalid_tool_calls:  # the other agent would not answer these
                    written += await answer_call(step, call)
                if reply.tool_calls:
                    results = self._output_results(reply)
                    if not await self._is_sent_back(reply, [*thread, *written[:-1]]):
                        return self._finished(written, results)
                    written, node = written[:-1], "agent"
                    continue
            else:
                # Earlier middleware may have changed the messages for this request alone.
                step.messages = [*(self._request.messages if node == "agent" else thread), *written]
                await nodes[node](step)
                if messages := step.update.pop("messages", None):
                    # `agent` adds a reply, and `ground` takes one back or corrects it.
                    kept = [message for message in messages if message.type != "remove"]
                    written = [*(written if node == "agent" else written[:-1]), *kept]
            values = {**read(step.state, TURN, {}), **step.update.get(TURN, {})}
            node = routes.after(node, {"messages": written, TURN: values})
        return self._finished(written, [])

    async def _is_sent_back(self, reply: AIMessage, earlier: list[BaseMessage]) -> bool:
        """Check the structured response, if this reply is a call that gives one."""
        step, structured = self._step, self._response.structured_response
        if structured is None or reply.invalid_tool_calls:
            return False
        # The agent's complaint about an earlier response is no tool's finding.
        outputs = {schema["name"] for schema in _output_schemas(self._request)}
        step.messages = [m for m in earlier if m.type != "tool" or m.name not in outputs]
        step.update["stop_reason"] = "completed"
        step[GUIDANCE] = await turn.check_response(step, structured)
        return bool(step[GUIDANCE])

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

    def _finished(
        self, written: list[BaseMessage], results: list[BaseMessage]
    ) -> ExtendedModelResponse[Any]:
        update, structured = self._step.update, self._response.structured_response
        display.show_as_stored(self._step, written)
        response = ModelResponse([*written, *results], structured)
        return ExtendedModelResponse(response, Command(update=update))

    def _through_handler(self, model: PreparedModel) -> PreparedModel:
        parts = {field.name: getattr(model, field.name) for field in fields(model)}
        return _ThroughHandler(**parts, sender=self._sender, has_tools=bool(self._request.tools))

    def _sender(self, changes: dict[str, Any]) -> Runnable[Any, Any]:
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


def _with_recall(request: ModelRequest[Any]) -> ModelRequest[Any]:
    """If a tool of the agent's own has taken the place of ours, ours gets another name."""
    own = [tool for tool in request.tools if not is_recall(tool)]
    if RECALL not in facts_of(own):
        return request
    return request.override(tools=[*own, recall_beside(own)])


def _output_schemas(request: ModelRequest[Any]) -> list[dict[str, Any]]:
    """The agent adds them to the request later, but they are callable and cost tokens."""
    if request.response_format is None:
        return []
    schema: Any = getattr(request.response_format, "schema", request.response_format)
    return [
        {"name": s.name, "parameters": s.json_schema} for s in ToolStrategy(schema).schema_specs
    ]


async def _no_model(*_: Any) -> Any:
    raise AssertionError("the model comes with each request")


def _marked(key: Key) -> Key:
    """The mark goes first, since LangGraph takes the last annotation for the reducer."""
    hint, mark = key.annotation, PrivateStateAttr if key.private else OmitFromInput
    kind, *rest = get_args(hint) if get_origin(hint) is Annotated else [hint]
    return replace(key, annotation=Annotated[(kind, mark, *rest)])
