"""LangChain middleware inside our loop: hooks as nodes, and wrappers around each attempt."""

from collections.abc import Callable, Coroutine, Sequence
from functools import partial
from typing import Any, NotRequired, Required, get_args, get_origin, get_type_hints

from langchain.agents.middleware.types import (
    AgentMiddleware,
    AgentState,
    ExtendedModelResponse,
    ModelRequest,
    ModelResponse,
    OmitFromSchema,
)
from langchain_core.messages import (
    AIMessage,
    BaseMessage,
    SystemMessage,
    convert_to_messages,
)
from langchain_core.runnables import RunnableLambda
from langgraph.errors import GraphBubbleUp
from langgraph.types import Command, Overwrite

from surefoot.common.concurrency import ASYNC, BLOCKING, Runner, run_blocking
from surefoot.common.schemas import Key, Keys
from surefoot.internals.graph import writes_of
from surefoot.loop.policy import set_stop_reason
from surefoot.loop.spec import NotTheModelsFault
from surefoot.loop.stages import JUMP, Stages
from surefoot.loop.state import ENDED, LOOP_KEYS, TurnValue
from surefoot.loop.step import Step
from surefoot.policies.trace import retell
from surefoot.providers import AnyRunnable, PreparedModel, prepare_model
from surefoot.reliability.history import calls_of, pending_calls
from surefoot.serving.extension import Extension

Middleware = AgentMiddleware[Any, Any, Any]
Handler = Callable[[Runner, Any], Coroutine[Any, Any, Any]]

_FINISHED = TurnValue[Sequence[str]]("finished", [])  # hooks that ran after a tool ended the run


def extension_of(middleware: Sequence[Middleware]) -> Extension:
    _check(middleware)

    def having(hook: str) -> list[Middleware]:
        return [m for m in middleware if any(_forms(m, hook))]

    def stage(hook: str) -> dict[str, Any]:
        ordered = reversed(having(hook)) if hook.startswith("after") else having(hook)
        return {f"{m.name}.{hook}": partial(_run_hook, m, hook) for m in ordered}

    around_model, around_tool = having("wrap_model_call"), having("wrap_tool_call")
    guarded_keys, open_keys = _keys_of(middleware)
    return Extension(
        shared_tools=[tool for m in middleware for tool in getattr(m, "tools", ())],
        stages=Stages(*map(stage, ("before_agent", "before_model", "after_model", "after_agent"))),
        wrap_model=partial(_wrap_model, around_model) if around_model else None,
        tool_wrappers=_tool_wrappers(around_tool) if around_tool else {},
        guarded_keys=guarded_keys,
        open_keys=open_keys,
        transformers=[t for m in middleware for t in getattr(m, "transformers", ())],
    )


def _check(middleware: Sequence[Middleware]) -> None:
    for one in middleware:
        if not isinstance(one, AgentMiddleware):
            raise TypeError(f"middleware: expected an AgentMiddleware instance, got {one!r}")
        if sum(getattr(other, "name", None) == one.name for other in middleware) > 1:
            raise ValueError(f"middleware: {one.name} is there twice")
        if LOOP_KEYS.keys() <= get_type_hints(one.state_schema).keys():
            raise ValueError(f"middleware: leave out {one.name}, whose work this graph does itself")


def _forms(middleware: Middleware, hook: str) -> list[Any]:
    """The hook's sync and async forms, where it has them. Either serves both kinds of caller."""
    return [
        getattr(middleware, name)
        if getattr(type(middleware), name) is not getattr(AgentMiddleware, name)
        else None
        for name in (hook, f"a{hook}")
    ]


def _keys_of(middleware: Sequence[Middleware]) -> tuple[Keys, Keys]:
    guarded: Keys = {}
    open_keys: Keys = {}
    for one in middleware:
        for name, hint in get_type_hints(one.state_schema, include_extras=True).items():
            if name in AgentState.__annotations__:
                continue
            bare = get_args(hint)[0] if get_origin(hint) in (Required, NotRequired) else hint
            marks = [mark for mark in get_args(bare) if isinstance(mark, OmitFromSchema)]
            is_private = any(mark.output for mark in marks)
            is_guarded = any(mark.input for mark in marks)
            (guarded if is_guarded else open_keys)[name] = Key(bare, private=is_private)
    return guarded, open_keys


async def _run_hook(middleware: Middleware, hook: str, step: Step) -> None:
    if step[ENDED]:  # each call of the last round has an edge that leads here
        if middleware.name in step[_FINISHED]:
            return
        step[_FINISHED] = [*step[_FINISHED], middleware.name]
    forms = (f and partial(f, {**step.state}, step.runtime) for f in _forms(middleware, hook))
    before = {m.id: m.model_copy() for m in step.messages}  # a hook may edit them in place
    output = await step.runner.call(*forms)
    update = dict(writes_of(output) if isinstance(output, Command) else output or {})
    step[JUMP] = jump = update.pop("jump_to", None) or ""
    written = _messages_in(update)

    # A hook may have answered in the model's place, or have added a call to an answer.
    thread = list((before | {m.id or str(id(m)): m for m in written}).values())
    if jump == "model" or ((jump == "tools" or hook == "after_model") and pending_calls(thread)):
        set_stop_reason(step, None)
    elif jump == "end" and not step.read("stop_reason"):
        set_stop_reason(step, "stopped")
    elif hook == "after_model" and thread[-1].type == "ai" and not calls_of(thread[-1]):
        set_stop_reason(step, step.read("stop_reason", "completed"))
    retell(step, [m for m in written if m.id in before and m.text != before[m.id].text])
    step.update.update(update)


def _messages_in(update: dict[str, Any]) -> list[BaseMessage]:
    given = update.get("messages", [])
    given = given.value if isinstance(given, Overwrite) else given
    messages = convert_to_messages(given if isinstance(given, list) else [given])
    return [message for message in messages if message.type != "remove"]


def _through(middleware: Sequence[Middleware], hook: str, inner: Handler) -> Handler:
    """`inner` inside these wrappers, of which the first is the outermost."""
    for one in reversed(middleware):
        inner = partial(_wrapped, _forms(one, hook), inner)
    return inner


async def _wrapped(forms: list[Any], inner: Handler, runner: Runner, request: Any) -> Any:
    blocking, awaitable = forms
    return await runner.call(
        blocking and partial(blocking, request, lambda r: run_blocking(inner(BLOCKING, r))),
        awaitable and partial(awaitable, request, partial(inner, ASYNC)),
    )


def _tool_wrappers(middleware: Sequence[Middleware]) -> dict[str, Any]:
    def wrap(request: Any, execute: Any) -> Any:
        run = _through(middleware, "wrap_tool_call", lambda r, q: r.call(partial(execute, q)))
        return run_blocking(run(BLOCKING, request))

    async def awrap(request: Any, execute: Any) -> Any:
        run = _through(middleware, "wrap_tool_call", lambda r, q: r.call(None, partial(execute, q)))
        return await run(ASYNC, request)

    return {"wrap_tool_call": wrap, "awrap_tool_call": awrap}


def _wrap_model(
    middleware: Sequence[Middleware], step: Step, model: PreparedModel, runnable: AnyRunnable
) -> AnyRunnable:
    def call(runner: Runner, messages: list[Any]) -> Any:
        return _ModelCall(step, model, runnable, messages).through(middleware, runner)

    async def acall(messages: list[Any]) -> Any:
        return await call(ASYNC, messages)

    return RunnableLambda(lambda m: run_blocking(call(BLOCKING, m)), acall, name="middleware")


class _ModelCall:
    """One attempt. In a side call or a structured response, only the messages can be changed."""

    def __init__(
        self, step: Step, model: PreparedModel, runnable: AnyRunnable, messages: list[Any]
    ) -> None:
        self._step, self._model, self._runnable = step, model, runnable
        self._may_call = runnable is model.runnable(may_call=True)
        agents = (step.spec.model, *step.spec.fallback_models)
        is_agent = any(model.given is getattr(other, "given", None) for other in agents)
        self._is_reply = is_agent and (self._may_call or runnable is model.runnable(may_call=False))
        self._failures: list[BaseException | None] = []
        self._result: Any = None
        system = messages[0] if isinstance(messages[0], SystemMessage) else None
        client: Any = model.bare
        self._request = ModelRequest(
            model=client,
            system_message=system,
            messages=messages[1:] if system else messages,
            tools=list(self._tools),
            state=step.state,
            runtime=step.runtime,
        )

    @property
    def _tools(self) -> list[Any]:
        has_tools = self._is_reply and not self._model.lacks_tools
        return list(self._step.spec.tools_by_name.values()) if has_tools else []

    async def through(self, middleware: Sequence[Middleware], runner: Runner) -> Any:
        handler: Handler = self._send
        for one in reversed(middleware):
            handler = partial(self._as_response, _through([one], "wrap_model_call", handler))
        try:
            response = await handler(runner, self._request)
        except Exception as error:
            causes = [error, error.__cause__ or error]
            if isinstance(error, GraphBubbleUp) or any(c in self._failures for c in causes):
                raise
            raise NotTheModelsFault(error) from error
        if self._result is not None and not isinstance(self._result, AIMessage):
            return self._result  # a structured response, which is no message
        reply = next(m for m in reversed(response.result) if isinstance(m, AIMessage))
        if self._result is not None and reply.text != self._result.text:
            reply.additional_kwargs.pop("reasoning_content", None)  # it says what was taken out
        return reply

    async def _as_response(self, inner: Handler, runner: Runner, request: Any) -> Any:
        response = await inner(runner, request)
        if isinstance(response, ExtendedModelResponse):
            if response.command and self._is_reply:
                self._step.update.update(writes_of(response.command))
            return response.model_response
        return ModelResponse([response]) if isinstance(response, AIMessage) else response

    async def _send(self, runner: Runner, request: ModelRequest[Any]) -> ModelResponse[Any]:
        runnable, system = self._runnable, self._request.system_message
        if self._is_reply:
            runnable, system = await self._changed(runner, request), request.system_message
        messages = [*([system] if system else []), *request.messages]
        # An async client's connections belong to the run's own event loop, if it has one.
        awaitable = partial(runnable.ainvoke, messages) if self._step.runner is ASYNC else None
        try:
            self._result = await runner.call(partial(runnable.invoke, messages), awaitable)
        except Exception as error:
            self._failures.append(error)
            raise
        if isinstance(self._result, AIMessage):
            return ModelResponse([self._result.model_copy()])
        return ModelResponse([AIMessage("")], self._result)

    async def _changed(self, runner: Runner, request: ModelRequest[Any]) -> AnyRunnable:
        if request.response_format is not None:
            raise ValueError("middleware cannot set response_format here: use that setting")
        is_ours, settings = request.model is self._request.model, request.model_settings
        if is_ours and request.tools == self._tools and not (request.tool_choice or settings):
            return self._runnable

        def prepare() -> AnyRunnable:
            model: Any = self._model.given if is_ours else request.model
            tools = request.tools
            if tools and request.tool_choice and self._may_call:
                model, tools = model.bind_tools(tools, tool_choice=request.tool_choice), []
            prepared = prepare_model(model, tools, loop_retries=True, sampling=self._model.sampling)
            return prepared.runnable(may_call=self._may_call).bind(**settings)

        return await runner.call(prepare)
