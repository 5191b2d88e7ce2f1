"""The daily allowance: what one user may spend in a day, over all threads and instances.

A store cannot compare and set, so no two writers ever share a counter. Each process has its own,
and more of them while several of a user's calls end at once. The day's spending is their sum.
"""

import logging
import os
import uuid
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import count
from typing import Self

from surefoot.common.records import StoredRecords
from surefoot.common.users import OWN_RECORDS, user_label, user_of
from surefoot.internals.runs import answers_a_pause, replayed_pause
from surefoot.loop.state import CONSULTED, Usage
from surefoot.loop.step import Step
from surefoot.policies.option import Chosen, OptionPolicy

logger = logging.getLogger(__name__)

_SPENDING = (OWN_RECORDS, "spending")
_KEPT_SECONDS = 2 * 24 * 3600
_STORE_SECONDS = 30
_PROCESS = uuid.uuid4().hex[:12]
_in_use: dict[tuple[tuple[str, ...], int], object] = {}


class DailyAllowanceSpent(RuntimeError):
    """Aegra streams an error's class and not its message, so this one has a name that tells."""


@dataclass(frozen=True)
class Allowance(OptionPolicy):
    dollars: float

    @classmethod
    def chosen(cls, options: Chosen) -> Self | None:
        return None if options.get("allowance") is None else cls(options["allowance"])

    async def on_start(self, step: Step) -> None:
        if step[CONSULTED]:
            return
        records = _today(step)
        spent = sum(record.get("cost", 0) for record in await records.all())
        if spent >= self.dollars and not await _may_finish(step, records):
            raise DailyAllowanceSpent(
                f"You have used your daily allowance of ${self.dollars:g}, so this turn was not "
                "started. The allowance is renewed at 00:00 UTC."
            )

    async def on_spend(self, step: Step, usage: Usage) -> None:
        """Each call is charged as it ends, so a run that is cancelled or killed has paid."""
        if not usage.get("cost"):
            return
        records, mine = _today(step), object()
        slot = next(n for n in count() if _in_use.setdefault((records.namespace, n), mine) is mine)
        key = f"{_PROCESS}-{os.getpid()}-{slot}"
        try:
            earlier = await records.get(key) or {"cost": 0}
            await records.put(key, {"cost": earlier["cost"] + usage["cost"]})
        except Exception:
            logger.warning("A model call could not be charged to the allowance.", exc_info=True)
        finally:
            del _in_use[records.namespace, slot]


async def _may_finish(step: Step, records: StoredRecords) -> bool:
    """A turn that paused may go on, but not again and again from the same old checkpoint."""
    if not answers_a_pause(step.config):
        return False
    if pause := replayed_pause(step.config):
        if await records.get(pause):
            return False
        await records.put(pause, {"resumed": True})
    return True


def _today(step: Step) -> StoredRecords:
    if (store := step.runtime.store) is None:
        raise ValueError("SUREFOOT_DAILY_ALLOWANCE needs a store, and this graph has none.")
    day = datetime.now(UTC).date().isoformat()
    namespace = (*_SPENDING, day, user_label(user_of(step.runtime)))
    return StoredRecords(step.runner, store, namespace, _KEPT_SECONDS, _SPENDING, _STORE_SECONDS)
