"""A thread's turns as JSON, with nothing shortened."""

import json
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from surefoot.cli.threads.thread import Thread
from surefoot.cli.trace.secrets import without_secrets
from surefoot.cli.trace.timeline import Timeline
from surefoot.cli.trace.turns import RecordedTurn, checkpoints_of

_MESSAGE_FIELDS = {
    *("id", "type", "name", "content"),
    *("tool_calls", "invalid_tool_calls", "tool_call_id", "status"),
}


def as_json(thread: Thread, turns: list[RecordedTurn], keys: Sequence[str]) -> str:
    described = [_turn(thread, turn) for turn in turns]
    whole = {"thread": thread.name, "graph": thread.graph, "turns": described}
    return json.dumps(without_secrets(whole, keys), indent=2)


def _turn(thread: Thread, turn: RecordedTurn) -> dict[str, Any]:
    values, timeline = turn.values, Timeline(turn)
    return {
        "number": turn.number,
        "started_at": turn.started_at,
        "stop_reason": values.get("stop_reason"),
        "ending": timeline.ending(),
        "settings": values.get("surefoot_settings") or {},
        "usage": values.get("usage") or {},
        "errors": values.get("errors") or [],
        "actions": values.get("actions") or [],
        "drafts": _drafts(thread, turn) if values.get("grounding_retries") else [],
        "messages": [message.model_dump(include=_MESSAGE_FIELDS) for message in turn.messages],
        "reasoning_steps": turn.steps,
        "timeline": [asdict(entry) for entry in timeline],
    }


def _drafts(thread: Thread, turn: RecordedTurn) -> list[str]:
    kept = {message.id for message in turn.messages}
    latest = (checkpoint.messages[-1] for checkpoint in checkpoints_of(thread, turn))
    return list({m.id: m.text for m in latest if m.type == "ai" and m.id not in kept}.values())
