"""The record of one call, which is kept outside the thread so that it outlives a kill or a fork."""

import logging
from base64 import b64decode, b64encode
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any
from weakref import WeakKeyDictionary

from langchain_core.messages import ToolMessage
from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer

from surefoot.common.records import MemoryRecords, Record, StoredRecords, namespace_of
from surefoot.common.text import plain_text
from surefoot.common.users import user_of
from surefoot.internals.tasks import checkpointer_of, was_resumed
from surefoot.loop.policy import CallOutcome, RunCall
from surefoot.loop.step import Step
from surefoot.loop.tool_call import refuse
from surefoot.reliability.errors import diagnose, may_have_arrived
from surefoot.reliability.history import AnyCall
from surefoot.reliability.oversize import clipped_text
from surefoot.reliability.results import Output, add_notice, results_in

logger = logging.getLogger(__name__)

KEPT_SECONDS = 7 * 24 * 3600
MAX_RESULT_CHARS = 200_000
_ESSENTIAL = {"tool_call_id", "name", "status"}

_UNKNOWN = (
    "Error: the outcome is unknown. This call was started before, but its run was cut short, so it "
    "was not run again. It may or may not have taken effect. Do not repeat it: check with another "
    "tool, or tell the user."
)
_REPLAYED = "[This call had already run. This is its recorded result: it was not run again.]"

# On some servers a user can write to the store, so no class of a record's choosing is built.
_SERIALIZER = JsonPlusSerializer(allowed_msgpack_modules=None)
_without_store: WeakKeyDictionary[Any, MemoryRecords] = WeakKeyDictionary()
# A store cannot compare and set. Within one process, this lets only one task at a time try a key.
_running: dict[str, object] = {}


@dataclass(frozen=True)
class Ledger:
    step: Step
    call: AnyCall
    key: str
    writes: bool
    """Whether the tool is marked or named as a write. Other tools may well be reads."""

    async def run_once(self, run: RunCall) -> CallOutcome:
        if _running.setdefault(self.key, self) is not self:
            return self._unknown()
        try:
            return await self._run_once(run)
        finally:
            del _running[self.key]

    async def _run_once(self, run: RunCall) -> CallOutcome:
        started = {"tool": self.call["name"], "call_id": self.call["id"], "outcome": "started"}
        try:
            if earlier := await self.earlier():
                return earlier
            await self._records.put(self.key, started)
        except Exception as error:
            if not self.writes:
                logger.warning("A tool call could not be recorded.", exc_info=True)
                return await run()
            cause = diagnose(error).message
            why = f"Error: not run, because the store could not record the call ({cause})."
            return refuse(self.step, self.call, why)
        try:
            outcome = await run()
        except Exception as error:
            # The tool paused, or its error ends the run. Either way, resuming has to run it again.
            if not (self.writes and may_have_arrived(error)):
                await self._finish(None)
            raise
        if was_resumed(self.step.config) and not self.writes:
            await self._finish(None)  # it asked the user, who may answer otherwise in a fork
            return outcome
        result = {"outcome": outcome.ending, "is_answer": outcome.is_answer}
        await self._finish({**started, **result, "outputs": _written(outcome.outputs)})
        return outcome

    async def earlier(self) -> CallOutcome | None:
        """What came of an earlier run of this call. After a failure, a new call may try again."""
        record = await self._records.get(self.key)
        if record is None:
            return None
        ending, is_same_call = record["outcome"], record["call_id"] == self.call["id"]
        if ending == "started":
            return self._unknown()
        if not (is_same_call or ending == "done" or (ending == "unknown" and self.writes)):
            return None
        outputs = _SERIALIZER.loads_typed(("msgpack", b64decode(record["outputs"])))
        outcome = CallOutcome(outputs, is_answer=record["is_answer"], ending=ending)
        for result in outcome.results:
            if result.tool_call_id == record["call_id"]:
                result.tool_call_id, result.id = self.call["id"] or "", None
                if not (is_same_call or outcome.is_answer):
                    add_notice(result, _REPLAYED)
        return outcome

    def _unknown(self) -> CallOutcome:
        outcome = refuse(self.step, self.call, _UNKNOWN)
        return replace(outcome, ending="unknown", was_cut_short=True)

    async def _finish(self, record: Record | None) -> None:
        """If this fails, the call stays on record as started, which errs on the safe side."""
        try:
            await self._records.put(self.key, record)
        except Exception:
            logger.warning("The end of a tool call could not be recorded.", exc_info=True)

    @cached_property
    def _records(self) -> StoredRecords | MemoryRecords:
        return records_of(self.step, "calls")


def records_of(step: Step, kind: str) -> StoredRecords | MemoryRecords:
    if (store := step.runtime.store) is not None:
        namespace = namespace_of(kind, user_of(step.runtime))
        return StoredRecords(step.runner, store, namespace, KEPT_SECONDS)
    return _without_store.setdefault(checkpointer_of(step.config), MemoryRecords())


def _written(outputs: list[Output]) -> str:
    """If the outputs are too large, or cannot be stored, it is the results' text alone."""
    with suppress(TypeError, ValueError):
        if len(whole := _SERIALIZER.dumps_typed(outputs)[1]) <= MAX_RESULT_CHARS:
            return b64encode(whole).decode()
    results = [
        ToolMessage(
            clipped_text(plain_text(r.content), MAX_RESULT_CHARS),
            **r.model_dump(include=_ESSENTIAL),
        )
        for output in outputs
        for r in results_in(output)
    ]
    return b64encode(_SERIALIZER.dumps_typed(results)[1]).decode()
