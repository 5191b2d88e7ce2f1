"""Turns, model calls and tool calls as OpenTelemetry spans, and as facts on LangSmith's runs.

The names are those of OpenTelemetry's GenAI conventions, and our own start with `surefoot.`.
Nothing here records a message, an argument or an error's text, which may quote either.
"""

import asyncio
import sys
import threading
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import UTC, datetime
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage
from langchain_core.runnables import RunnableConfig
from langgraph.errors import GraphBubbleUp, ParentCommand

from surefoot.common.concurrency import Runner
from surefoot.internals.runs import at_exit, latest_state, once_a_run
from surefoot.internals.tracers import graph_runs, model_parameters, node_runs
from surefoot.providers import PreparedModel
from surefoot.reliability.errors import Failure
from surefoot.reliability.replies import finish_reason

Facts = dict[str, Any]

# For each of the loop's events: the turn's counter, and the fields that hold no text.
_EVENTS = {
    "fault": ("faults", ("source", "category", "status", "cause")),
    "retry": ("retries", ("source", "name", "category", "attempt", "delay")),
    "fallback": ("fallbacks", ("failed", "model")),
    "retract": ("retractions", ("reason",)),
    "handoff": ("handoffs", ("source", "target", "via")),
    "action": ("actions", ("tool", "outcome")),
    "guidance": ("guidance", ("progress", "loop_detected", "action")),
    "trim": ("trims", ("strategy", "dropped", "clipped", "tokens", "limit")),
}
_USAGE = {
    "input_tokens": "gen_ai.usage.input_tokens",
    "output_tokens": "gen_ai.usage.output_tokens",
    "cached_tokens": "gen_ai.usage.cache_read.input_tokens",
    "cost": "surefoot.cost",
}
# Where the conventions' name for a provider is not LangChain's.
_PROVIDERS = {
    "amazon_bedrock": "aws.bedrock",
    "azure": "azure.ai.openai",
    "google_genai": "gcp.gemini",
    "google_vertexai": "gcp.vertex_ai",
    "mistral": "mistral_ai",
    "xai": "x_ai",
}

_lock = threading.RLock()
_calling_turn: ContextVar["TurnSpan | None"] = ContextVar("surefoot_turn_span", default=None)


def turn_span(config: RunnableConfig) -> "TurnSpan | None":
    """The span of the run that this node is in, or `None` if nobody is tracing.

    The first call starts it, and it ends with the run, however that ends. So a turn that pauses
    has a span for each of its runs.
    """
    with _lock:  # the calls of one reply may be the first steps of a run, all at once
        held: list[TurnSpan | None] | None = once_a_run(config, "surefoot_span", [])
        if held == []:
            provider, runs = _provider(), graph_runs(config)
            held.append(TurnSpan(provider, runs, config) if provider or runs else None)
    return held[0] if held else None


def _provider() -> Any:
    """Whoever installs a provider has imported the package, so we never have to."""
    if (api := sys.modules.get("opentelemetry.trace")) is None or not hasattr(api, "use_span"):
        return None
    provider = api.get_tracer_provider()
    is_off = isinstance(provider, api.ProxyTracerProvider | api.NoOpTracerProvider)
    return None if is_off else provider


class TurnSpan:
    def __init__(self, provider: Any, runs: list[Any], config: RunnableConfig) -> None:
        metadata = config.get("metadata", {})
        self._config = config
        self._api: Any = provider and sys.modules["opentelemetry.trace"]
        self._tracer = provider and provider.get_tracer("surefoot")
        self._runs = runs
        self._open: list[Any] = []
        self._caller = _calling_turn.get()
        self._counts = Counter({counter: 0 for counter, _ in _EVENTS.values()})
        self._usage: Counter[str] = Counter()
        self._is_priced = True
        thread = config.get("configurable", {}).get("thread_id")
        self._shared = {"gen_ai.conversation.id": thread and str(thread)}
        self._name = metadata.get("lc_agent_name") or metadata.get("graph_id")
        self._facts: Facts = {
            "gen_ai.operation.name": "invoke_agent",
            "gen_ai.agent.id": metadata.get("assistant_id"),
            **self._shared,
        }
        self._span = self._tracer and self._tracer.start_span(
            _title("invoke_agent", self._name), attributes=_known(self._facts)
        )
        at_exit(config, self._end)

    def event(self, event: Mapping[str, Any]) -> None:
        if event["type"] not in _EVENTS:
            return
        counter, fields = _EVENTS[event["type"]]
        facts = _known({name: event.get(name) for name in fields})
        with _lock:
            self._counts[counter] += 1
        if self._span:
            self._span.add_event(f"surefoot.{event['type']}", facts)
        _add_event(self._runs, event["type"], facts)

    @contextmanager
    def chat(
        self, config: RunnableConfig, agent: str | None, model: PreparedModel, facts: Facts
    ) -> Iterator[Facts]:
        client, limit = model.bare, None
        if isinstance(client, BaseChatModel) and facts["surefoot.side_call"] in (None, "recovery"):
            client, limit = model.sampling.in_fields_of(client), model.sampling.max_output_tokens
        parameters = model_parameters(client)
        provider = parameters.get("ls_provider") or "unknown"
        asked = {
            "gen_ai.provider.name": _PROVIDERS.get(provider, provider),
            "gen_ai.request.model": model.name,
        }
        with _lock:
            self._facts = asked | self._facts
        facts = asked | facts
        facts["gen_ai.request.temperature"] = parameters.get("ls_temperature")
        facts["gen_ai.request.max_tokens"] = limit or parameters.get("ls_max_tokens")
        with self._child(config, agent, "chat", model.name, facts):
            yield facts

    def replied(
        self, reply: AIMessage | None, usage: Mapping[str, Any] | None, failure: Failure | None
    ) -> Facts:
        """Count a model call that has ended, and return what its span has to say of it."""
        facts = {name: (usage or {}).get(key) for key, name in _USAGE.items()}
        if reply is not None:
            facts["gen_ai.response.model"] = reply.response_metadata.get("model_name")
            facts["gen_ai.response.id"] = reply.response_metadata.get("id")
            facts["gen_ai.response.finish_reasons"] = list(filter(None, [finish_reason(reply)]))
        if failure:
            facts["error.type"] = str(failure.status or failure.category)
            facts["surefoot.fault.category"] = failure.category
        turn: TurnSpan | None = self
        with _lock:
            while turn and usage:  # a supervisor pays for those whom it consults
                turn._usage.update({key: usage.get(key) or 0 for key in (*_USAGE, "model_calls")})
                turn._is_priced &= usage.get("cost") is not None
                turn = turn._caller
        return facts

    @contextmanager
    def tool(
        self, config: RunnableConfig, agent: str | None, name: str, call_id: str | None
    ) -> Iterator[Facts]:
        facts = {
            "gen_ai.tool.name": name,
            "gen_ai.tool.call.id": call_id,
            "gen_ai.tool.type": "function",
        }
        token = _calling_turn.set(self)
        try:
            with self._child(config, agent, "execute_tool", name, facts):
                yield facts
        finally:
            _calling_turn.reset(token)

    @contextmanager
    def _child(
        self, config: RunnableConfig, agent: str | None, operation: str, subject: str, facts: Facts
    ) -> Iterator[None]:
        """A span that is current in the block. It gets `facts` as the block leaves them."""
        with _lock:
            self._facts.setdefault("gen_ai.agent.name", agent or self._name)
        facts |= {"gen_ai.operation.name": operation, "gen_ai.agent.name": agent or self._name}
        span = self._tracer and self._tracer.start_span(
            _title(operation, subject),
            self._api.set_span_in_context(self._span),
            self._api.SpanKind.CLIENT if operation == "chat" else self._api.SpanKind.INTERNAL,
            _known(facts | self._shared),
        )
        self._open.append(span)
        try:
            if span:
                with self._api.use_span(
                    span, record_exception=False, set_status_on_exception=False
                ):
                    yield
            else:
                yield
        except BaseException as error:
            facts |= {**_ending(error), **_known(facts)}
            raise
        finally:
            self._close_child(span, facts)
            _add_event(node_runs(config), operation, _known(facts))

    def _close_child(self, span: Any, facts: Facts) -> None:
        with _lock:
            if span not in self._open:
                return
            self._open.remove(span)
        self._close(span, facts)

    async def _end(self, _: Runner, error: BaseException | None) -> None:
        for span in list(self._open):  # work that hangs may never get to close its own
            self._close_child(span, {"surefoot.outcome": "cancelled"})
        facts = {"gen_ai.agent.name": self._name, **self._facts, "surefoot.outcome": "finished"}
        if error is None:
            state = latest_state(self._config, {})
            facts |= {f"surefoot.{k}": state.get(k) for k in ("stop_reason", "grounding_score")}
        else:
            facts |= _ending(error)
        del self._config  # it refers to the run, which would wait for the collector
        facts |= {f"surefoot.{name}": count for name, count in self._counts.items()}
        facts |= {name: self._usage[key] for key, name in _USAGE.items()}
        facts["surefoot.model_calls"] = self._usage["model_calls"]
        facts["surefoot.cost"] = float(self._usage["cost"]) if self._is_priced else None
        if self._span:
            self._span.update_name(_title("invoke_agent", facts["gen_ai.agent.name"]))
        self._close(self._span, facts)
        plain = {name: key for key, name in _USAGE.items()} | {"error.type": "error_type"}
        metadata = {
            plain.get(name) or name.removeprefix("surefoot."): value
            for name, value in _known(facts).items()
            if name in plain or name.startswith("surefoot.")
        }
        for run in self._runs:  # a new dictionary, since other runs may share the old one
            run.extra["metadata"] = metadata | (run.extra.get("metadata") or {})

    def _close(self, span: Any, facts: Facts) -> None:
        if span:
            span.set_attributes(_known(facts))
            if facts.get("error.type"):
                span.set_status(self._api.StatusCode.ERROR)
            span.end()


def _ending(error: BaseException) -> Facts:
    """Neither a pause nor a cancellation is an error."""
    if isinstance(error, GraphBubbleUp):
        return {"surefoot.outcome": "finished" if isinstance(error, ParentCommand) else "paused"}
    if isinstance(error, asyncio.CancelledError | GeneratorExit | KeyboardInterrupt):
        return {"surefoot.outcome": "cancelled"}
    return {"surefoot.outcome": "failed", "error.type": type(error).__name__}


def _add_event(runs: list[Any], name: str, facts: Facts) -> None:
    for run in runs:
        run.add_event({"name": name, "time": datetime.now(UTC).isoformat(), "kwargs": facts})


def _title(operation: str, subject: str | None) -> str:
    return f"{operation} {subject}" if subject else operation


def _known(facts: Facts) -> Facts:
    return {name: value for name, value in facts.items() if value not in (None, [])}
