"""Runs a served graph on a script, with recorded results in place of its tools.

`surefoot trace --as-test` writes tests that use this. The loop and its policies are the real ones.
"""

import os
import uuid
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from copy import deepcopy
from dataclasses import KW_ONLY, dataclass, field
from importlib import import_module
from typing import Any, Self
from unittest.mock import AsyncMock, patch

from langchain_core.messages import ToolMessage
from langchain_core.tools import BaseTool, StructuredTool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.store.memory import InMemoryStore
from langgraph.types import Command
from langsmith import tracing_context

from surefoot.common.concurrency import BLOCKING
from surefoot.environment import without_own_variables
from surefoot.loop import turn
from surefoot.loop.step import Step
from surefoot.loop.tool_call import answer_call
from surefoot.policies import grounding, recovery
from surefoot.policies.role import BRIEFINGS, Role
from surefoot.policies.side_call import SideCall
from surefoot.reliability.errors import Category, ModelRequestError
from surefoot.reliability.grounding import GroundingResult
from surefoot.reliability.history import HANDOFF, RELAY_CALL, AnyCall
from surefoot.testing.provider import ScriptedProvider
from surefoot.tools import registry


@dataclass(frozen=True)
class Result:
    """What a tool returned. A plain string is a result with that content."""

    content: str | list[Any]
    _: KW_ONLY
    failed: bool = False
    artifact: Any = None
    metadata: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Raises:
    """One attempt at a call that raised. `message` is as in `errors`: "KeyError: 'id'"."""

    category: Category
    message: str
    status: int | None = None

    def error(self) -> Exception:
        name, _, text = self.message.partition(": ")
        if not name.isidentifier():
            name, text = "Error", self.message
        # This is the one kind of exception that is taken at its word about its category.
        kind: type[ModelRequestError] = type(name, (ModelRequestError,), {})
        return kind(text, self.category, self.status)


class Replay:
    """One thread of `graph`, inside a `with` block. No tool runs, and no retry waits.

    `tools` has the deployment's own tools, each with its metadata, so they need not be installed.
    It may also have `return_direct`, and `arguments` if the tool takes only those names.
    The block replaces the process's environment and parts of Surefoot, so run one at a time.
    """

    def __init__(
        self,
        provider: ScriptedProvider,
        graph: str = "react-reliable",
        tools: Mapping[str, Mapping[str, Any]] | None = None,
    ) -> None:
        self.drafts: list[str] = []
        """The answers that the latest turn sent back to the model."""
        self._provider = provider
        self._module = f"surefoot.{graph.replace('-', '_')}.graph"
        self._tools = {name: _stand_in(name, marks) for name, marks in (tools or {}).items()}
        self._config = {"configurable": {"thread_id": str(uuid.uuid4())}}
        self._outcomes: dict[str, list[Result | Raises | str]] = {}
        self._texts: dict[str, str] = {}
        self._unsupported: Sequence[str] = ()
        self._briefings: Mapping[str, str] = {}
        self._cancel_after: int | None = None

    def on_call(self, call_id: str, *attempts: Result | Raises | str) -> None:
        """Say what each attempt at a call gives. The last one also stands for any later attempt."""
        self._outcomes[call_id] = list(attempts)

    def say(
        self,
        message: str | Sequence[Mapping[str, Any]],
        settings: Mapping[str, Any] | None = None,
        *,
        active_agent: str | None = None,
        briefings: Mapping[str, str] | None = None,
        judged_unsupported: Sequence[str] = (),
        cancel_after: int | None = None,
    ) -> dict[str, Any]:
        """Run a turn until it ends or waits, and return the state.

        `briefings` are what agents read from the store. A model that judges grounding rejects just
        the answers in `judged_unsupported`. `cancel_after` counts the messages that the turn adds.
        """
        self._briefings, self._unsupported = briefings or {}, judged_unsupported
        self._cancel_after, self.drafts, self._texts = cancel_after, [], {}
        # Another address has another circuit breaker, as if time had passed since the last turn.
        os.environ["DEEPSEEK_API_BASE"] = f"{self._provider.url}/{uuid.uuid4().hex}"
        places = (f"{name}=never.loaded:graph" for name in set(_graphs_in(settings or {})))
        os.environ["SUREFOOT_AGENTS"] = ",".join(places)
        messages = [{"role": "user", "content": message}] if isinstance(message, str) else message
        team = {"active_agent": active_agent} if active_agent else {}
        return self._run({"messages": list(messages), **team}, settings)

    def decide(self, *decisions: Mapping[str, Any]) -> dict[str, Any]:
        """Answer the request for approval that the turn waits for."""
        if not self.waiting:
            raise AssertionError("The turn is not waiting for a decision.")
        return self._run(Command(resume={"decisions": list(decisions)}))

    def retry(self) -> dict[str, Any]:
        """Go on with a turn that failed."""
        return self._run(None)

    @property
    def state(self) -> dict[str, Any]:
        return dict(self._graph.get_state(self._config).values)

    @property
    def waiting(self) -> list[str]:
        """The tools whose calls wait for a decision."""
        pauses = self._graph.get_state(self._config).interrupts
        return [call["name"] for pause in pauses for call in pause.value["action_requests"]]

    @property
    def faults(self) -> list[tuple[str, str]]:
        """The source and category of each of the latest turn's model and tool faults."""
        faults = [(fault["source"], fault["category"]) for fault in self.state["errors"]]
        return [fault for fault in faults if fault[0] in ("model", "tool")]

    def __enter__(self) -> Self:
        variables = {**without_own_variables(os.environ), **self._provider.env}
        variables |= {"SUREFOOT_TOKENIZER": "estimate", "no_proxy": "127.0.0.1"}
        unrecorded = LookupError("a thread does not keep the replies to side calls")
        with ExitStack() as stack:
            stack.enter_context(patch.dict(os.environ, variables, clear=True))
            stack.enter_context(tracing_context(enabled=False))
            for owner, name, replacement in (
                (registry, "_load", lambda *_: registry.Registry(self._tools, {})),
                (turn, "answer_call", self._answer_call),
                (BLOCKING, "sleep", AsyncMock()),
                (SideCall, "ask", AsyncMock(side_effect=unrecorded)),
                (recovery, "_works_now", AsyncMock(return_value=False)),
                (grounding, "judge_grounding", self._judge),
                (Role, "shape", self._briefed(Role.shape)),
            ):
                stack.enter_context(patch.object(owner, name, replacement))
            parts = {"checkpointer": InMemorySaver(), "store": InMemoryStore()}
            self._graph = import_module(self._module).graph.copy(parts)
            self._cleanup = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    def _run(self, given: Any, settings: Mapping[str, Any] | None = None) -> dict[str, Any]:
        modes, known = ["values", "custom"], None
        parts = self._graph.stream(given, self._config, context=settings or {}, stream_mode=modes)
        for mode, item in parts:
            if mode == "values":
                texts = {message.id: message.text for message in item.get("messages", ())}
                known = texts if known is None else known
                self._texts |= {key: text for key, text in texts.items() if key not in known}
                if self._cancel_after is not None and len(self._texts) >= self._cancel_after:
                    parts.close()
            elif item["type"] == "retract" and item["message_id"] in self._texts:
                self.drafts.append(self._texts[item["message_id"]])
        return self.state

    async def _answer_call(
        self, step: Step, call: AnyCall, tool: BaseTool | None = None, attempt: Any = None
    ) -> list[Any]:
        async def recorded(_: object) -> ToolMessage:
            if (known := call["id"] or "").startswith(RELAY_CALL):  # it has a new id in each run
                known = next((k for k in self._outcomes if k.startswith(RELAY_CALL)), known)
            if not (outcomes := self._outcomes.get(known)):
                raise LookupError(f"the replay has no result for the call {call['id']}")
            outcome = outcomes.pop(0) if len(outcomes) > 1 else outcomes[0]
            if known != call["id"]:
                del self._outcomes[known]
            if isinstance(outcome, Raises):
                raise outcome.error()
            result = Result(outcome) if isinstance(outcome, str) else deepcopy(outcome)
            return ToolMessage(
                result.content,
                tool_call_id=call["id"],
                name=call["name"],
                status="error" if result.failed else "success",
                artifact=result.artifact,
                response_metadata=dict(result.metadata),
            )

        # A handoff does run, because all that it does is to change the active agent.
        is_own = attempt is None or (tool is not None and HANDOFF in (tool.metadata or ()))
        return await answer_call(step, call, tool, attempt if is_own else recorded)

    async def _judge(self, answer: str, *_: Any, **__: Any) -> GroundingResult:
        claims = [answer] * (answer in self._unsupported)
        return GroundingResult(float(not claims), [], claims, should_retry=bool(claims))

    def _briefed(self, shape: Callable[..., Any]) -> Callable[..., Any]:
        def briefed(role: Role, step: Step, request: Any) -> Any:
            if self._briefings:
                step.update[BRIEFINGS] = {**step.read(BRIEFINGS, {}), **self._briefings}
            return shape(role, step, request)

        return briefed


def _graphs_in(agent: Mapping[str, Any]) -> Iterator[str]:
    """The names from `SUREFOOT_AGENTS` that a team's settings choose."""
    for member in agent.get("agents", ()):
        yield from [member["graph"]] if member.get("graph") else _graphs_in(member)


def _stand_in(name: str, marks: Mapping[str, Any]) -> BaseTool:
    metadata = dict(marks)
    schema: dict[str, Any] = {"type": "object", "additionalProperties": True}
    if (names := metadata.pop("arguments", None)) is not None:
        schema |= {"properties": {name: {} for name in names}, "additionalProperties": False}
    return StructuredTool(
        name=name,
        description=name,
        args_schema=schema,
        return_direct=metadata.pop("return_direct", False),
        metadata=metadata,
    )
