"""`surefoot reports export --documents`, and importing what it wrote."""

from pathlib import Path

import typer

from surefoot.cli.output import fail, say, say_each
from surefoot.report_keeper.archive import Merge, is_archive, unpacked, write_archive
from surefoot.report_keeper.journal import Journal
from surefoot.report_keeper.records.limits import RecordError


def export(journal: Journal, place: Path) -> None:
    say_each("warning", [problem for one in journal.histories() for problem in one.problems])
    try:
        count, warnings = write_archive(journal, place)
    except (OSError, RecordError) as error:
        fail(str(error))
    say_each("warning", warnings)
    if not count:
        say("warning", "there are no records here; check --user")
    typer.echo(f"Wrote {count} documents to {place}.")


def import_(journal: Journal, place: Path, *, dry_run: bool, skip_invalid: bool) -> bool:
    """Import documents. If `place` is something else, do nothing and return false."""
    try:
        if not is_archive(place):
            return False
        with unpacked(place) as source:
            merge = Merge(source, journal)
            say_each("note", merge.notices)
            say_each("warning" if skip_invalid else "error", merge.problems)
            if merge.problems and not skip_invalid:
                fail("nothing was imported; fix that, or pass --skip-invalid to import the rest")
            if not dry_run:
                say_each("warning", merge.write())
    except RecordError as error:
        fail(f"{place}: {error}")
    counts = ", ".join(f"{merge.days[kind]} {kind}" for kind in ("new", "changed", "unchanged"))
    typer.echo(f"Days: {counts}.{' Dry run: nothing was written.' if dry_run else ''}")
    return True
