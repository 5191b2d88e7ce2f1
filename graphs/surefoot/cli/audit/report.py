"""Auditing many conversations, and printing what was found."""

import json
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import asdict

from surefoot.cli.audit.conversations import Conversation, Unreadable
from surefoot.cli.audit.findings import TITLES, Finding, findings_in, is_answer, marked_tools
from surefoot.cli.output import counted, fail, one_line, write
from surefoot.common.text import shorten
from surefoot.environment.redaction import redact
from surefoot.reliability.actions import calls_made

_WIDTH = 200


def audit(
    conversations: Iterable[Conversation | Unreadable], writes: Sequence[str], *, as_json: bool
) -> None:
    """A conversation that cannot be read fails the command, but only after the rest is reported."""
    totals: Counter[str] = Counter(conversations=0, answers=0, writes=0)
    found: list[Finding] = []
    unreadable: list[Unreadable] = []
    write_tools: set[str] = set()
    for conversation in conversations:
        if isinstance(conversation, Unreadable):
            unreadable.append(conversation)
            continue
        tools = marked_tools(conversation, writes)
        made = [
            c.tool for c in calls_made(conversation.messages) if tools[c.tool].effect == "write"
        ]
        answers = sum(map(is_answer, conversation.messages))
        totals.update(conversations=1, answers=answers, writes=len(made))
        write_tools.update(made)
        found += findings_in(conversation, tools)

    if as_json:
        report = {
            **totals,
            "write_tools": sorted(write_tools),
            "counts": {kind: sum(f.kind == kind for f in found) for kind in TITLES},
            "findings": list(map(asdict, found)),
            "unreadable": list(map(asdict, unreadable)),
        }
        write(json.dumps(report, indent=2))
    elif totals["conversations"] or not unreadable:
        _show(found, totals, sorted(write_tools))
    if unreadable:
        fail(*(f"{each.name} was left out: {each.cause}" for each in unreadable))


def _show(found: list[Finding], totals: Counter[str], write_tools: list[str]) -> None:
    for finding in found:
        write(
            f"{finding.conversation}, message {finding.message}: {TITLES[finding.kind]}", "yellow"
        )
        write(f"  {shorten(one_line(redact(finding.text)), _WIDTH)}")
        write(f"  ({shorten(one_line(redact(finding.reason)), _WIDTH)})\n")
    sizes = ", ".join(counted(number, name[:-1]) for name, number in totals.items())
    write(f"Read {sizes}. {len({f.conversation for f in found}):,} had a finding.")
    for kind, title in TITLES.items():
        write(f"{sum(finding.kind == kind for finding in found):>7,}  {title}")
    write(f"Taken for writes: {', '.join(write_tools) or 'no tool'}. Name others with --write.")
