"""The work of `surefoot reports`: opening the records, and exporting or importing them."""

import io
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from datetime import datetime
from functools import cache, partial
from pathlib import Path
from typing import IO

import typer
from rich.console import Console
from rich.progress import Progress

from surefoot.cli.options import is_remote
from surefoot.cli.output import counted, fail, say, say_each, write
from surefoot.environment import read_environment
from surefoot.report_keeper.journal import Journal
from surefoot.report_keeper.records.history import History
from surefoot.report_keeper.records.kinds import Kind
from surefoot.report_keeper.records.limits import RecordError, quoted
from surefoot.report_keeper.rendering.renderer import Renderer
from surefoot.report_keeper.rendering.words import Language
from surefoot.report_keeper.sheets.export import write_csv
from surefoot.report_keeper.sheets.files import read_file
from surefoot.report_keeper.sheets.plan import Plan, plan_import
from surefoot.report_keeper.sheets.sheet import Options, Sheet
from surefoot.report_keeper.storage.folder import FolderStore
from surefoot.report_keeper.storage.store import RecordStore

_LINES_SHOWN = 30


@contextmanager
def opened(
    root: Path | None, url: str | None, user: str | None, headers: list[str], language: Language
) -> Iterator[Journal]:
    """Open the records that the options name."""
    remote = is_remote(url, headers)
    if root and remote:
        fail("give --root or --url, not both")
    with ExitStack() as stack:
        store = _remote(url or "", user, headers, stack) if remote else _local(root, user, stack)
        yield Journal(store, Renderer(datetime.now().astimezone().date(), language))


def export(journal: Journal, *, with_kinds: bool = False) -> None:
    histories = journal.histories()
    say_each("warning", [problem for history in histories for problem in history.problems])
    if not histories:
        say("warning", "there are no records here; check --user")
    output = io.StringIO()
    write_csv(histories, output, with_kinds=with_kinds)
    sys.stdout.buffer.write(output.getvalue().encode(errors="replace"))  # always UTF-8


def import_(
    journal: Journal, file: IO[bytes], options: Options, *, dry_run: bool, skip_invalid: bool
) -> None:
    source = getattr(file, "name", "<stdin>")
    try:
        sheet = read_file(file, options, cache(partial(_stored_kind, cache(journal.history))))
    except RecordError as error:
        fail(f"{source}: {error}")
    plan = plan_import(sheet.items, journal)
    problems = [f"{source}: {problem}" for problem in sheet.problems + plan.problems]
    say_each("layout", sheet.apps)
    say_each("column", _columns(sheet, plan))
    choices = [f"{text} ({counted(days, 'day')})" for text, days in plan.notices.items()]
    say_each("note", _first(sheet.notices) + choices)
    say_each("warning" if skip_invalid else "error", problems if skip_invalid else _first(problems))
    if problems and not skip_invalid:
        fail("nothing was imported; fix the file, or pass --skip-invalid to import the rest")
    if not any(item.values for item in sheet.items):
        fail(f"{source}: it holds no values; --value WORD=NUMBER reads words as numbers")

    if not dry_run:
        _write(plan, journal)
    for vertical, changes in plan.changes.items():
        entries = (entry for change in changes.values() for entry in change.adds)
        parts = [*(change.values for change in changes.values()), *(e.values for e in entries)]
        metrics = dict.fromkeys(name for values in parts for name in values)
        write(f"{vertical}: {min(changes)} to {max(changes)}: {', '.join(metrics)}")
    counts = ", ".join(f"{plan.values[kind]} {kind}" for kind in ("new", "replaced", "unchanged"))
    typer.echo(f"Values: {counts}.{' Dry run: nothing was written.' if dry_run else ''}")


def _stored_kind(history: Callable[[str], History], vertical: str, name: str) -> Kind | None:
    try:
        known = history(vertical).named(name)
    except RecordError:  # The plan names the fault.
        return None
    return known[0].kind if len(known) == 1 else None


def _columns(sheet: Sheet, plan: Plan) -> Iterator[str]:
    """Say how each column was read."""
    for title, use in sheet.columns.items():
        metrics = [f"{name} ({kind})" for name, kind in plan.metrics.get(title, {}).items()]
        yield f"{quoted(title)} → {', '.join(filter(None, (*metrics, use))) or 'no values'}"


def _write(plan: Plan, journal: Journal) -> None:
    console = Console(stderr=True)
    with Progress(console=console, disable=not console.is_terminal) as progress:
        days = progress.add_task("Importing", total=sum(map(len, plan.changes.values())))
        for vertical, chosen in plan.chosen.items():
            if chosen:
                journal.define(vertical, chosen)
        for vertical, changes in plan.commits():
            found = plan.found.pop(vertical, None)
            say_each("warning", journal.commit(vertical, changes, found).warnings)
            progress.advance(days, len(changes))
        journal.store.publish(journal.renderer)


def _local(root: Path | None, user: str | None, stack: ExitStack) -> RecordStore:
    """Open the store that `surefoot chat` would use: the folder, or else its database."""
    if root := root or read_environment().data_root:
        return FolderStore(root, user)
    from surefoot.cli.database import database_place, open_store
    from surefoot.report_keeper.storage.platform import PlatformStore

    if not Path(place := database_place()).is_file():
        fail("say where the records are: give --root or --url, or set DATA_ROOT")
    say("note", f"using the records in {place}")
    return PlatformStore(stack.enter_context(open_store(place)), user)


def _remote(url: str, user: str | None, headers: list[str], stack: ExitStack) -> RecordStore:
    # These import LangGraph, which a folder does not need.
    from surefoot.cli.deployment import connected
    from surefoot.report_keeper.storage.platform import PlatformStore
    from surefoot.report_keeper.storage.remote import RemoteStore

    client = stack.enter_context(connected(url, headers, also_check="--user"))
    say("note", "--url reaches the deployment's store, which it uses only if DATA_ROOT is unset")
    return PlatformStore(RemoteStore(client), user)


def _first(lines: list[str]) -> list[str]:
    rest = len(lines) - _LINES_SHOWN
    return lines[:_LINES_SHOWN] + [f"and {rest} more"] * (rest > 0)
