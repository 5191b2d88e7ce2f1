"""Small records in the platform's store, which belong to a user and expire."""

import logging
from collections import OrderedDict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import count
from time import time
from typing import Any

from langgraph.store.base import BaseStore, GetOp, Op, PutOp, SearchOp
from langgraph.store.memory import InMemoryStore

from surefoot.common.concurrency import Runner
from surefoot.common.users import OWN_RECORDS, user_namespace

logger = logging.getLogger(__name__)

Record = dict[str, Any]

_SWEEP_SECONDS = 600
_SWEPT_AT_ONCE = 200
_PAGE = 1000
_KEPT_IN_MEMORY = 1000
_next_sweep: dict[tuple[int, tuple[str, ...]], float] = {}


def namespace_of(kind: str, user: str | None) -> tuple[str, ...]:
    return (*(() if user is None else user_namespace(user)), OWN_RECORDS, kind)


@dataclass(frozen=True)
class StoredRecords:
    """Few stores remove expired items by themselves, so each writer also sweeps now and then."""

    runner: Runner
    store: BaseStore
    namespace: tuple[str, ...]
    seconds: int
    swept: tuple[str, ...] | None = None
    """A wider namespace to sweep, so that records go even if their own is never written again."""
    deadline: float | None = None

    async def get(self, key: str) -> Record | None:
        (item,) = await self.batch([GetOp(self.namespace, key, refresh_ttl=False)])
        return item.value if item and item.value["expires"] > time() else None

    async def all(self) -> list[Record]:
        found: dict[str, Record] = {}
        for offset in count(0, _PAGE):
            search = SearchOp(self.namespace, None, _PAGE, offset, refresh_ttl=False)
            (items,) = await self.batch([search])
            found |= {item.key: item.value for item in items}
            if len(items) < _PAGE:
                break
        return [record for record in found.values() if record["expires"] > time()]

    async def put(self, key: str, record: Record | None) -> None:
        """`None` removes the record."""
        now = int(time())
        value = record and {**record, "expires": now + self.seconds}
        minutes = self.seconds / 60 if self.store.supports_ttl else None
        await self.batch([PutOp(self.namespace, key, value, index=False, ttl=minutes)])
        place = id(self.store), self.swept or self.namespace
        if _next_sweep.get(place, 0) <= now:
            _next_sweep[place] = now + _SWEEP_SECONDS
            if await self._sweep(now) == _SWEPT_AT_ONCE:
                _next_sweep[place] = now

    async def _sweep(self, now: int) -> int:
        expired = {"expires": {"$lt": now}}
        try:
            search = SearchOp(
                self.swept or self.namespace, expired, _SWEPT_AT_ONCE, refresh_ttl=False
            )
            (items,) = await self.batch([search])
            if items:
                await self.batch([PutOp(item.namespace, item.key, None) for item in items])
        except Exception:
            logger.warning("Expired records could not be removed from the store.", exc_info=True)
            return 0
        return len(items)

    async def batch(self, ops: Sequence[Op]) -> list[Any]:
        deadline = None if type(self.store) is InMemoryStore else self.deadline  # it cannot hang
        call = partial(self.runner.call, partial(self.store.batch, ops), deadline=deadline)
        try:
            return await call(partial(self.store.abatch, ops))
        except NotImplementedError:  # such as `SqliteStore`, under an async caller
            return await call()


class MemoryRecords:
    """Stands in where there is no store. It keeps the latest records until the process ends."""

    def __init__(self) -> None:
        self._records: OrderedDict[str, Record | None] = OrderedDict()

    async def get(self, key: str) -> Record | None:
        return self._records.get(key)

    async def put(self, key: str, record: Record | None) -> None:
        self._records[key] = record
        if len(self._records) > _KEPT_IN_MEMORY:
            self._records.popitem(last=False)
