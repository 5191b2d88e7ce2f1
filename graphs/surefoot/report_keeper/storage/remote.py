"""A deployment's store, reached through its HTTP API."""

import asyncio
from collections.abc import Iterable, Mapping
from typing import Any

from langgraph.store.base import BaseStore, GetOp, Item, Op, PutOp, Result, SearchItem, SearchOp
from langgraph_sdk.client import SyncLangGraphClient
from langgraph_sdk.errors import NotFoundError


class RemoteStore(BaseStore):
    """Supports only what `PlatformStore` uses, so it has no filters, queries or suffixes."""

    def __init__(self, client: SyncLangGraphClient) -> None:
        self._api = client.store

    def batch(self, ops: Iterable[Op]) -> list[Result]:
        return [self._run(op) for op in ops]

    async def abatch(self, ops: Iterable[Op]) -> list[Result]:
        return await asyncio.to_thread(self.batch, ops)

    def _run(self, op: Op) -> Result:
        if isinstance(op, SearchOp):
            found = self._api.search_items(op.namespace_prefix, limit=op.limit, offset=op.offset)
            return [SearchItem(**_fields(item)) for item in found["items"]]
        if isinstance(op, GetOp | PutOp):
            try:
                return self._run_on_item(op)
            except NotFoundError:
                if isinstance(op, PutOp) and op.value is not None:
                    raise
                return None
        prefix = [label for condition in op.match_conditions or () for label in condition.path]
        listed = self._api.list_namespaces(prefix, limit=op.limit, offset=op.offset)
        return [tuple(namespace) for namespace in listed["namespaces"]]

    def _run_on_item(self, op: GetOp | PutOp) -> Item | None:
        if isinstance(op, GetOp):
            item = self._api.get_item(op.namespace, op.key)
            return Item(**_fields(item)) if item else None
        if op.value is None:
            self._api.delete_item(op.namespace, op.key)
        else:
            self._api.put_item(op.namespace, op.key, op.value, index=False)
        return None


def _fields(item: Mapping[str, Any]) -> dict[str, Any]:
    times = {name: item.get(name) for name in ("created_at", "updated_at")}
    return {
        "namespace": tuple(item["namespace"]),
        "key": item["key"],
        "value": item["value"],
        **times,
    }
