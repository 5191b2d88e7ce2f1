"""One small record of each turn, for `surefoot stats`. It holds no text and no arguments."""

import re
import uuid
from collections import Counter
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from hashlib import sha256
from time import time
from typing import Any

from langchain_core.messages import BaseMessage

from surefoot.common.records import Record, StoredRecords
from surefoot.common.users import TURNS, UNFINISHED, user_label, user_of
from surefoot.environment import record_days
from surefoot.internals.runs import has_new_input
from surefoot.loop.policy import End
from surefoot.loop.state import CONSULTED, MODEL, REPLIES
from surefoot.loop.step import Step
from surefoot.policies.allowance import DailyAllowanceSpent
from surefoot.policies.option import OptionPolicy
from surefoot.policies.receipt import receipt_of
from surefoot.providers import PreparedModel
from surefoot.providers.wire import WRITTEN_BY
from surefoot.reliability.history import calls_in

_STORE_SECONDS = 5
_MOST_KINDS = 30
_NAME = re.compile(r"[\w.:/@-]{1,128}", re.ASCII)


class TurnRecord(OptionPolicy):
    """A finished turn is filed under its day. Any other waits where the next run can find it."""

    async def on_end(self, step: Step, end: End) -> None:
        store = step.runtime.store
        if store is None or step[CONSULTED] or not (days := record_days()):
            return
        user, turn = user_label(user_of(step.runtime)), step.turn

        def under(part: str) -> StoredRecords:
            namespace, seconds = (*TURNS, part, user), days * 24 * 3600
            return StoredRecords(step.runner, store, namespace, seconds, TURNS, _STORE_SECONDS)

        record, earlier = _record(step, end, turn), None
        key = _key(record["thread"], turn, len(step.messages))
        goes_on = REPLIES.read(end.first.state) or not has_new_input(step.config)
        if goes_on and (earlier := await under(UNFINISHED).get(key)):
            record["seconds"] = round(record["seconds"] + earlier["seconds"], 3)
        if end.outcome != "finished":
            await under(UNFINISHED).put(key, record)
            return
        day = datetime.fromtimestamp(record["at"], UTC).date().isoformat()
        await under(day).put(uuid.uuid4().hex, record)
        if earlier:
            await under(UNFINISHED).put(key, None)


def _key(thread: str | None, turn: Sequence[BaseMessage], messages: int) -> str:
    """The same in each run of one turn."""
    place = thread or uuid.uuid4(), turn[0].id if turn else None, messages - len(turn)
    return sha256(repr(place).encode()).hexdigest()[:32]


def _record(step: Step, end: End, turn: Sequence[BaseMessage]) -> Record:
    server, metadata = step.runtime.server_info, step.config.get("metadata", {})
    thread = step.config.get("configurable", {}).get("thread_id")
    graph = getattr(server, "graph_id", None) or metadata.get("graph_id") or step.spec.name
    return {
        "at": int(time()),
        "user": user_of(step.runtime),
        "assistant": _name(getattr(server, "assistant_id", None) or graph),
        "graph": _name(graph),
        "thread": None if thread is None else str(thread)[:128],
        "model": _model(step, turn),
        "stop_reason": _stop_reason(step, end),
        **({"error": type(end.error).__name__} if end.error else {}),
        "faults": _counted((f["source"], _name(f["name"]), f["category"]) for f in step.errors),
        "actions": _counted((_name(a["tool"]), a["outcome"]) for a in receipt_of(step)),
        "tools": _counted((_name(call["name"]),) for call in calls_in(turn)),
        **step.usage,
        "seconds": round(end.seconds, 3),
    }


def _stop_reason(step: Step, end: End) -> str:
    if isinstance(end.error, DailyAllowanceSpent):
        return "refused"
    # Another middleware may end a turn without any reason, and that is not known to be a success.
    return str(step.read("stop_reason", "unknown")) if end.outcome == "finished" else end.outcome


def _model(step: Step, turn: Sequence[BaseMessage]) -> str | None:
    """The model that replied last, or else the one that was asked."""
    for message in reversed(turn):
        if author := message.response_metadata.get(WRITTEN_BY):
            return _name(str(author).partition(":")[2])
    models = [step.spec.model, *step.spec.fallback_models]
    asked = models[min(step[MODEL], len(models) - 1)]
    return _name(asked.name) if isinstance(asked, PreparedModel) else None


def _name(name: object) -> str | None:
    """A model may write anything where a tool's name belongs."""
    return name if isinstance(name, str) and _NAME.fullmatch(name) else None


def _counted(kinds: Iterable[tuple[Any, ...]]) -> list[list[Any]]:
    return [[*kind, number] for kind, number in Counter(kinds).most_common(_MOST_KINDS)]
