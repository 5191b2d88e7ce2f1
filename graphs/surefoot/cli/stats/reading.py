"""Reading the records of turns from a deployment's store, or from chat's database."""

import re
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

import httpx

from surefoot.cli.deployment import connected, is_uuid, search_results
from surefoot.cli.output import fail
from surefoot.common.users import MOST_RECORD_DAYS, TURNS, UNFINISHED

Record = dict[str, Any]
Search = Callable[[Sequence[str], int], dict[str, Record]]
"""A page of the records under a namespace, from an offset, by a key that no other has."""

_LARGE_PAGE, _SMALL_PAGE = 50_000, 1000  # Aegra refuses more than the small one
_OVERLAP = 100  # PostgreSQL orders records that were written together differently on each page
_UNITS = {"m": 60, "h": 3600, "d": 86_400, "w": 7 * 86_400}
_OWN_PART = re.compile(r"yours end in (\w+)")


def read_since(text: str) -> float:
    """The time that `7d` or `2026-12-01` means."""
    if span := re.fullmatch(r"(\d{1,9}(?:\.\d+)?) ?([mhdw])", text.strip().lower()):
        return max(0, time.time() - float(span[1]) * _UNITS[span[2]])
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        fail("--since takes a span such as 90m, 12h, 7d or 4w, or a date such as 2026-12-01")
    return max(0, moment.replace(tzinfo=moment.tzinfo or UTC).timestamp())


def in_database(since: float) -> Iterator[Record]:
    from surefoot.cli.database import database_place, open_store

    if not Path(place := database_place()).is_file():
        fail(f"there is no database at {place}; set AGENT_SQLITE_PATH, or give --url")
    with open_store(place) as store:

        def search(namespace: Sequence[str], offset: int) -> dict[str, Record]:
            items = store.search(tuple(namespace), limit=_LARGE_PAGE, offset=offset)
            return {item.namespace[-1] + item.key: item.value for item in items}

        yield from _records(search, since)


def on_deployment(url: str, headers: list[str], since: float, *, named: bool) -> Iterator[Record]:
    """An admin gets everyone's records. If they are to be `named`, assistants' ids are replaced."""
    with connected(url, headers) as client:
        own: list[str] = []
        limit, names = _LARGE_PAGE, dict[str, str]()

        def search(namespace: Sequence[str], offset: int) -> dict[str, Record]:
            nonlocal limit
            try:
                page = client.store.search_items([*namespace, *own], limit=limit, offset=offset)
            except httpx.HTTPStatusError as error:
                if not own and (part := _OWN_PART.search(error.response.text)):
                    own.append(part[1])
                elif error.response.status_code in (400, 422) and limit > _SMALL_PAGE:
                    limit = _SMALL_PAGE
                else:
                    raise
                return search(namespace, offset)
            items: Any = page.get("items") if isinstance(page, dict) else None
            return {i["namespace"][-1] + i["key"]: i["value"] for i in search_results(items)}

        def name_of(assistant: str) -> str:
            if assistant not in names:
                names[assistant] = assistant
                with suppress(httpx.HTTPStatusError):  # it may be deleted, or somebody else's
                    names[assistant] = client.assistants.get(assistant)["name"] or assistant
            return names[assistant]

        for record in _records(search, since):
            if named and is_uuid(record["assistant"] or ""):
                record["assistant"] = name_of(record["assistant"])
            yield record


def _records(search: Search, since: float) -> Iterator[Record]:
    """Each day has a namespace, so that no page makes the store sort all the records."""
    now = time.time()
    today, days = datetime.fromtimestamp(now, UTC).date(), int(now // 86_400 - since // 86_400)
    # Tomorrow is read too, since the server's clock may be ahead of ours.
    dates = (today - timedelta(back) for back in range(-1, min(days, MOST_RECORD_DAYS) + 1))
    for part in (UNFINISHED, *map(str, dates)):
        found: dict[str, Record] = {}  # new records push older ones onto the next page as well
        offset = 0
        while page := search((*TURNS, part), offset):
            found |= page
            offset += len(page) - _OVERLAP
            if len(page) < _SMALL_PAGE:
                break
        yield from (r for r in found.values() if r["at"] >= int(since) and r["expires"] > now)
