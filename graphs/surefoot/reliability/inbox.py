"""An approver's side of approvals: the requests that wait for them, and their decisions.

Both are in the approver's own part of the store. So an approver needs no right to anyone's thread,
and the rule that keeps users out of each other's data also keeps them from forging a decision.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from time import time
from typing import Any

from langgraph.store.base import BaseStore
from pydantic import TypeAdapter

from surefoot.common.records import Record, namespace_of
from surefoot.common.users import user_namespace
from surefoot.reliability.decisions import Decision, fitting

Namespace = tuple[str, ...]

_PAGE = 100
_DECISION = TypeAdapter[Decision](Decision)


def requests_to(approver: str | None) -> Namespace:
    return namespace_of("approvals", approver)


def decisions_of(approver: str) -> Namespace:
    return (*user_namespace(approver), "decisions")


def read_decision(tool: str, given: object) -> Decision:
    return fitting(tool, _DECISION.validate_python(given))


def undecided(search: Callable[..., Sequence[Mapping[str, Any]]], approver: str) -> list[Record]:
    """The requests, oldest first. `search` takes a namespace, a `limit` and an `offset`."""

    def records(namespace: Namespace) -> dict[str, Record]:
        items: list[Mapping[str, Any]] = []
        while page := search(namespace, limit=_PAGE, offset=len(items)):
            items += page
        return {item["key"]: item["value"] for item in items}

    requests, decided = records(requests_to(approver)), records(decisions_of(approver))
    waiting = (r for key, r in requests.items() if key not in decided and r["expires"] > time())
    return sorted(waiting, key=lambda request: request["asked_at"])


def waiting_approvals(store: BaseStore, approver: str) -> list[dict[str, Any]]:
    """The calls that wait for this approver, oldest first.

    Each has an `id`, the `tool` and its `args`, a `description`, and the `user`, `agent` and
    `thread` that ask. Inside an event loop, call it in a thread.
    """
    search = partial(store.search, refresh_ttl=False)
    return undecided(lambda at, **page: [item.dict() for item in search(at, **page)], approver)


def decide_approval(
    store: BaseStore, approver: str, request_id: str, decision: Mapping[str, Any]
) -> None:
    """Record a decision, such as `{"type": "approve"}`. It takes effect when the turn resumes."""
    request = next((r for r in waiting_approvals(store, approver) if r["id"] == request_id), None)
    if request is None:
        raise ValueError(f"No request {request_id!r} waits for {approver}.")
    checked = read_decision(request["tool"], decision)
    store.put(decisions_of(approver), request_id, dict(checked), index=False)
