"""Writing the test. Its comments and names are our own words, and never the thread's."""

import re
import textwrap
from collections.abc import Iterator, Sequence
from typing import Any

from langchain_core.messages import BaseMessage, convert_to_openai_messages

from surefoot.cli.output import fail
from surefoot.cli.threads.thread import Thread
from surefoot.cli.trace.as_test.recording import Recording, record
from surefoot.cli.trace.as_test.setup import graph_for, settings_for, tools_for
from surefoot.cli.trace.as_test.source import INDENT, WIDTH, call, equality, literal
from surefoot.cli.trace.secrets import without_secrets
from surefoot.cli.trace.turns import RecordedTurn, checkpoints_of
from surefoot.policies.role import BRIEFINGS
from surefoot.reliability.history import without_postscript
from surefoot.serving.graph import SETTINGS

_HEADER = '''"""A thread, as `surefoot trace --as-test` recorded it. No real model or tool runs.

The assertions say what happened. Change them to say what should have happened.
"""
'''
_IMPORTS = {
    "surefoot": "ModelRequestError",
    "surefoot.testing": "Call Disconnect HttpError RawBody Reply ScriptedProvider",
    "surefoot.testing.replay": "Raises Replay Result",
}
_COLUMN = 2 * len(INDENT)


def as_test(thread: Thread, turns: list[RecordedTurn], keys: Sequence[str]) -> str:
    if not turns:
        fail(f"thread {thread.name} has no messages to replay")
    recordings = [
        record(turn, checkpoints_of(thread, turn), with_tokens=_counts_tokens(turn))
        for turn in turns
    ]
    graph = graph_for(thread.graph, turns[-1].values)
    settings = [settings_for(recording, graph) for recording in recordings]
    if graph != thread.graph:
        recordings[0].notes.append(f"The thread's graph is your own. This runs {graph} instead.")
    tools = tools_for(recordings, settings)
    writer = _Writer(keys)
    blocks = [
        "\n".join(f"{' ' * _COLUMN}{line}" for line in writer.turn(recording, given, at == 0))
        for at, (recording, given) in enumerate(zip(recordings, settings, strict=True))
    ]
    name = re.sub(r"[^a-z0-9]+", "_", without_secrets(thread.name, keys).lower())[:40].strip("_")
    arguments = f"provider, {literal(graph)}" + ", TOOLS" * bool(tools)
    body = (
        (f"TOOLS = {literal(tools)}\n\n" if tools else "")
        + f"\ndef test_thread_{name or 'replay'}():\n"
        + f"{INDENT}with ScriptedProvider() as provider, Replay({arguments}) as replay:\n"
        + "\n\n".join(blocks)
    )
    return f"{_HEADER}\n{_imports(body)}\n{body}\n"


def _counts_tokens(turn: RecordedTurn) -> bool:
    return any((turn.values.get(SETTINGS) or {}).get(n) for n in ("max_run_tokens", "max_run_cost"))


def _imports(body: str) -> str:
    lines = ["import pytest\n\n"] if "pytest.raises(" in body else []
    for module, names in _IMPORTS.items():
        if used := [name for name in names.split() if re.search(rf"\b{name}[()]", body)]:
            lines.append(f"from {module} import {', '.join(used)}\n")
    return "".join(lines)


class _Writer:
    def __init__(self, keys: Sequence[str]) -> None:
        self._keys = keys

    def turn(self, recording: Recording, settings: dict[str, Any], is_first: bool) -> Iterator[str]:
        turn, values = recording.turn, recording.turn.values
        reason, waiting = values.get("stop_reason"), _waiting(turn)
        has_failed = not reason and "ModelRequestError" in (turn.last.failure or "")
        options = _options(recording, settings, is_first)
        if not (reason or waiting or has_failed):
            options["cancel_after"] = recording.added
            recording.notes.append("This turn did not finish, so it is cancelled where it got to.")
        yield f"# Turn {turn.number:d}"
        for note in dict.fromkeys(recording.notes):
            yield from (f"# {line}" for line in textwrap.wrap(note, WIDTH - _COLUMN - 2))
        if recording.script:
            yield self._call("provider.add", *recording.script)
        for call_id, attempts in recording.attempts.items():
            yield self._call("replay.on_call", call_id, *attempts)

        given = [*turn.start.messages, *recording.given] if is_first else recording.given
        runs = [("replay.say", [_input(given), *[settings] * bool(settings)], options)]
        for decisions in recording.resumptions:
            runs.append(("replay.decide" if decisions else "replay.retry", decisions or [], {}))
        for at, (function, arguments, named) in enumerate(runs, 1):
            if runs[at][0] == "replay.retry" if at < len(runs) else has_failed:
                yield "with pytest.raises(ModelRequestError):"
                yield INDENT + self._call(function, *arguments, depth=1, **named)
            else:
                yield self._call(function, *arguments, **named)

        yield self._equals('replay.state["stop_reason"]', reason)
        if waiting:
            yield self._equals("replay.waiting", waiting)
        if reason:
            yield self._equals('replay.state["messages"][-1].text', turn.messages[-1].text)
        if recording.drafts:
            yield self._equals("replay.drafts", recording.drafts)
        yield self._equals("replay.faults", recording.faults)
        if agent := values.get("active_agent"):
            yield self._equals('replay.state["active_agent"]', agent)
        actions = [(action["tool"], action["outcome"]) for action in values.get("actions") or ()]
        # A stand-in lacks its tool's schema, on which a refusal may depend.
        if actions and all(outcome != "refused" for _, outcome in actions):
            yield 'actions = [(a["tool"], a["outcome"]) for a in replay.state["actions"]]'
            yield self._equals("actions", actions)
        yield "provider.verify()"

    def _call(self, function: str, *arguments: Any, depth: int = 0, **named: Any) -> str:
        arguments, named = without_secrets([arguments, named], self._keys)
        return call(function, arguments, named, _COLUMN + depth * len(INDENT))

    def _equals(self, expression: str, value: Any) -> str:
        return equality(expression, without_secrets(value, self._keys), _COLUMN)


def _options(recording: Recording, settings: dict[str, Any], is_first: bool) -> dict[str, Any]:
    turn, grounding = recording.turn, settings.get("grounding")
    options = {
        "active_agent": is_first and turn.start.values.get("active_agent"),
        "briefings": turn.values.get(BRIEFINGS),
    }
    if isinstance(grounding, dict) and grounding.get("strategy", "rules") != "rules":
        rejected = [reply for reply in recording.replies if reply.text in recording.drafts]
        rejected += turn.messages[-1:] * (turn.values.get("stop_reason") == "ungrounded")  # type: ignore[arg-type]
        options["judged_unsupported"] = [without_postscript(reply).text for reply in rejected]
    return {name: value for name, value in options.items() if value}


def _waiting(turn: RecordedTurn) -> list[str]:
    if turn.values.get("stop_reason"):
        return []
    requests = [request for request in turn.last.interrupts.values() if isinstance(request, dict)]
    return [asked["name"] for request in requests for asked in request.get("action_requests", ())]


def _input(messages: list[BaseMessage]) -> Any:
    if [m.type for m in messages] == ["human"] and isinstance(messages[0].content, str):
        return messages[0].content
    return [
        convert_to_openai_messages(message)
        | ({"status": "error"} if getattr(message, "status", None) == "error" else {})
        for message in messages
    ]
