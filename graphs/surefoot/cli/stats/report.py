"""Adding up the records of turns by group, and choosing the threads to look at."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterable
from datetime import UTC, datetime
from heapq import nlargest
from math import ceil, fsum
from typing import Any

from surefoot.cli.output import counted, one_line, write
from surefoot.cli.stats.reading import Record

_THREADS, _THREADS_OF_GROUP = 10, 3
_TOKENS = ("model_calls", "input_tokens", "cached_tokens", "output_tokens")
_HEADINGS = {
    "turns": "turns",
    "calls": "calls",
    "completed": "completed",
    "faults": "faults",
    "actions": "actions",
    "input_tokens": "tokens in",
    "output_tokens": "tokens out",
    "cost": "cost $",
    "median_seconds": "median s",
    "p95_seconds": "p95 s",
}


def stats(found: Iterable[Record], since: float, by: str, *, as_json: bool) -> None:
    records = list(found)
    groups: defaultdict[str | None, list[Record]] = defaultdict(list)
    for record in records:
        for name in _tools(record) if by == "tool" else [record[by]]:
            groups[name].append(_for_tool(record, name) if by == "tool" else record)
    report = {
        "since": datetime.fromtimestamp(since, UTC).isoformat(timespec="seconds"),
        "by": by,
        "total": _totals(records),
        "groups": [
            {
                by: name,
                **({"calls": _sum(own, "tools")} if by == "tool" else {}),
                **_totals(own),
                "threads": [each["thread"] for each in _to_look_at(own, _THREADS_OF_GROUP)],
            }
            for name, own in sorted(groups.items(), key=lambda g: (-len(g[1]), g[0] or ""))
        ],
        "threads": _to_look_at(records, _THREADS),
    }
    if as_json:
        write(json.dumps(report, indent=2))
    else:
        _show(report)


def _tools(record: Record) -> set[str | None]:
    """A consulted member's tools are known by their writes and faults alone."""
    failed = (name for source, name, *_ in record["faults"] if source == "tool")
    return {*(row[0] for row in (*record["tools"], *record["actions"])), *failed}


def _for_tool(record: Record, tool: str | None) -> Record:
    return {
        **record,
        "tools": [row for row in record["tools"] if row[0] == tool],
        "actions": [row for row in record["actions"] if row[0] == tool],
        "faults": [row for row in record["faults"] if row[:2] == ["tool", tool]],
    }


def _sum(records: list[Record], field: str) -> int:
    return sum(row[-1] for record in records for row in record[field])


def _totals(records: list[Record]) -> dict[str, Any]:
    seconds = sorted(record["seconds"] for record in records) or [0]
    reasons = Counter(record["stop_reason"] for record in records)
    return {
        "turns": len(records),
        "completed": reasons["completed"],
        "stop_reasons": dict(reasons.most_common()),
        "faults": _sum(records, "faults"),
        "actions": _sum(records, "actions"),
        **{name: sum(record[name] for record in records) for name in _TOKENS},
        "cost": round(fsum(record.get("cost", 0) for record in records), 10),
        "unpriced_turns": sum("cost" not in r and r["input_tokens"] > 0 for r in records),
        "median_seconds": seconds[ceil(len(seconds) * 0.5) - 1],
        "p95_seconds": seconds[ceil(len(seconds) * 0.95) - 1],
    }


def _concern(record: Record) -> tuple[int, str]:
    """How much a turn deserves a look, and why."""
    reason = record["stop_reason"]
    if unknown := [tool for tool, outcome, _ in record["actions"] if outcome == "unknown"]:
        return 4, f"the outcome of {unknown[0]} is unknown"
    if reason == "failed":
        return 3, f"failed with {record.get('error')}"
    if reason not in ("completed", "paused", "cancelled", "refused"):
        return 2, f"stopped with {reason}"
    if record["faults"]:
        return 1, f"{reason} after {counted(_sum([record], 'faults'), 'fault')}"
    return 0, reason


def _to_look_at(records: list[Record], most: int) -> list[dict[str, Any]]:
    """The threads with the worst turns. Among equals the dearest come first, then the latest."""
    worst: dict[str, tuple[int, float, int, str]] = {}
    for record in records:
        if thread := record["thread"]:
            level, why = _concern(record)
            rank = level, record.get("cost", 0), record["at"], why
            worst[thread] = max(rank, worst.get(thread, rank))
    return [
        {"thread": thread, "why": worst[thread][3], "cost": worst[thread][1]}
        for thread in nlargest(most, worst, key=worst.__getitem__)
    ]


def _show(report: dict[str, Any]) -> None:
    by, total = report["by"], report["total"]
    if not total["turns"]:
        write(f"No turns are on record since {report['since']}.")
        return
    fields = [field for field in _HEADINGS if field != "calls" or by == "tool"]
    named = [*((group[by] or "(none)", group) for group in report["groups"]), ("total", total)]
    rows = [[by, *(_HEADINGS[field] for field in fields)]]
    rows += [[one_line(name), *(_cell(group, field) for field in fields)] for name, group in named]
    first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    for name, *cells in rows:
        write("  ".join([name.ljust(first), *map(str.rjust, cells, widths)]))
    if unpriced := total["unpriced_turns"]:
        write(f"\n+ The cost leaves out {counted(unpriced, 'turn')} on a model with no price.")
    if report["threads"]:
        write("\nThreads to look at, with `surefoot trace`:")
    for each in report["threads"]:
        write(f"  {one_line(each['thread'])}  {each['why']}, ${each['cost']:.4f}")


def _cell(group: dict[str, Any], field: str) -> str:
    if field == "cost":
        return f"{group[field]:,.4f}{'+' * bool(group['unpriced_turns'])}"
    if field.endswith("seconds"):
        return f"{group[field]:.1f}"
    return f"{group[field]:,}" if field in group else ""
