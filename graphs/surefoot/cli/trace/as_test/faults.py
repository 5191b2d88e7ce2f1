"""For each fault that a thread records, a step of a script that causes it again."""

import re
from collections.abc import Mapping
from typing import Any

from surefoot.loop.turn import MISFIT
from surefoot.reliability.replies import Defect, unusable
from surefoot.testing import Call, Disconnect, HttpError, RawBody, Reply
from surefoot.testing.script import Fault

LOST = "(The thread does not keep the text of this reply.)"

_UNUSABLE: dict[Defect, Reply | HttpError] = {
    "aborted": Reply(LOST, finish_reason="aborted"),
    "bad_call": Reply(f'<invoke name="unreadable">{LOST}</invoke>'),
    "empty": Reply(),
    "filtered": Reply(LOST, finish_reason="content_filter"),
    "forbidden_call": Reply(calls=[Call("any_tool")]),
    "markup": Reply(f'<｜DSML｜tool_calls><｜DSML｜invoke name="any_tool">{LOST}'),
    "overflowed": Reply(LOST, finish_reason="context_exceeded"),
    "runaway": Reply("Again and again. " * 600),
    "truncated": Reply(LOST, finish_reason="length"),
    "unfinished": Reply(LOST, finish_reason="unknown"),
}
_STATUSES = {"timeout": 408, "rate_limit": 429, "permanent": 400}


def model_fault(fault: Mapping[str, Any]) -> Reply | Fault:
    """A timeout becomes a 408, which the loop treats alike, so that the test need not wait."""
    message = fault["message"]
    for defect, step in _UNUSABLE.items():
        if message.startswith(str(unusable(defect))):
            return step
    if message == MISFIT:
        return Reply(LOST)
    if status := fault["status"] or _STATUSES.get(fault["category"]):
        return HttpError(status, _provider_s_words(message))
    return RawBody() if "empty or cut off" in message else Disconnect()


def _provider_s_words(message: str) -> str:
    """Leave out what the client put before them, since it will do so again."""
    return re.sub(r"^\w+: (Error code: \d+ - )?", "", message)
