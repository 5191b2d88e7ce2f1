"""The record of one call, which is kept outside the thread so that it outlives a kill or a fork."""

import json
import logging
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any
from weakref import WeakKeyDictionary

from langchain_core.messages import ToolMessage, message_to_dict, messages_from_dict
from langgraph.types import Command

from surefoot.common.records import MemoryRecords, Record, StoredRecords, namespace_of
from surefoot.common.text import plain_text, shorten
from surefoot.common.users import user_of
from surefoot.internals.tasks import checkpointer_of
from surefoot.loop.policy import CallOutcome, RunCall
from surefoot.loop.step import Step
from surefoot.loop.tool_call import refuse
from surefoot.reliability.errors import diagnose
from surefoot.reliability.history import AnyCall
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

_without_store: WeakKeyDictionary[Any, MemoryRecords] = WeakKeyDictionary()
# A store cannot compare and set. Within one process, this lets only one task at a time try a key.
_running: dict[str, object] = {}


@dataclass(frozen=True)
class Ledger:
    step: Step
    call: AnyCall
    key: str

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
            cause = diagnose(error).message
            why = f"Error: not run, because the store could not record the call ({cause})."
            return refuse(self.step, self.call, why)
        try:
            outcome = await run()
        except Exception as error:
            # The tool paused, or its error ends the run. Either way, resuming has to run it again.
            if diagnose(error).category != "timeout":
                await self._finish(None)
            raise
        result = {"outcome": outcome.ending, "is_answer": outcome.is_answer}
        await self._finish({**started, **result, "outputs": _written(outcome.outputs)})
        return outcome

    async def earlier(self) -> CallOutcome | None:
        """What came of an earlier run of this call. After a failure, a new call may try again."""
        record = await self._records.get(self.key)
        if record is None:
            return None
        if record["outcome"] == "started":
            return self._unknown()
        if record["outcome"] in ("failed", "refused") and record["call_id"] != self.call["id"]:
            return None
        outputs = list(map(_read, json.loads(record["outputs"])))
        outcome = CallOutcome(
            outputs, is_answer=record["is_answer"], known_ending=record["outcome"]
        )
        for result in outcome.results:
            if result.tool_call_id == record["call_id"]:
                result.tool_call_id, result.id = self.call["id"] or "", None
                if record["call_id"] != self.call["id"] and not outcome.is_answer:
                    add_notice(result, _REPLAYED)
        return outcome

    def _unknown(self) -> CallOutcome:
        outcome = refuse(self.step, self.call, _UNKNOWN)
        return replace(outcome, known_ending="unknown", was_cut_short=True)

    async def _finish(self, record: Record | None) -> None:
        """If this fails, the call stays on record as started, which errs on the safe side."""
        try:
            await self._records.put(self.key, record)
        except Exception:
            logger.warning("The end of a tool call could not be recorded.", exc_info=True)

    @cached_property
    def _records(self) -> StoredRecords | MemoryRecords:
        runtime = self.step.runtime
        if runtime.store is not None:
            namespace = namespace_of("calls", user_of(runtime))
            return StoredRecords(self.step.runner, runtime.store, namespace, KEPT_SECONDS)
        if (checkpointer := checkpointer_of(self.step.config)) is None:
            return MemoryRecords()
        return _without_store.setdefault(checkpointer, MemoryRecords())


def _written(outputs: list[Output]) -> str:
    """The outputs as JSON. If they are too large or hold other objects, the results' text alone."""
    try:
        text = json.dumps(list(map(_as_data, outputs)))
        if len(text) <= MAX_RESULT_CHARS:
            return text
    except (TypeError, ValueError):
        pass
    results = [result for output in outputs for result in results_in(output)]
    for at, result in enumerate(results):
        content = shorten(plain_text(result.content), MAX_RESULT_CHARS)
        results[at] = ToolMessage(content, **result.model_dump(include=_ESSENTIAL))
    return json.dumps(list(map(_as_data, results)))


def _as_data(output: Output) -> dict[str, Any]:
    if isinstance(output, ToolMessage):
        return message_to_dict(output)
    update = {**(output.update or {})}
    if isinstance(update.get("messages"), list):
        update["messages"] = list(map(message_to_dict, update["messages"]))
    return {"update": update, "goto": output.goto, "graph": output.graph}


def _read(data: dict[str, Any]) -> Any:
    if "update" not in data:
        return messages_from_dict([data])[0]
    if isinstance(data["update"].get("messages"), list):
        data["update"]["messages"] = messages_from_dict(data["update"]["messages"])
    return Command(**data)
