"""`surefoot reports`: the options. The work is imported only when a command runs."""

import sys
from contextlib import nullcontext
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from surefoot.cli.options import Headers, Url
from surefoot.cli.running import running

app = typer.Typer(no_args_is_help=True, help="Import, export or view report-keeper's records.")

Language = Literal["zh", "en"]
DateOrder = Literal["ymd", "dmy", "mdy"]
DecimalMark = Literal[".", ","]

_ROOT = "The records folder. By default DATA_ROOT, or else the database of `chat`."
Root = Annotated[Path | None, typer.Option(help=_ROOT, file_okay=False)]
ExistingRoot = Annotated[Path | None, typer.Option(help=_ROOT, file_okay=False, exists=True)]
User = Annotated[str | None, typer.Option(help="Whose records, where users are authenticated.")]
Repeated = list[str] | None


def _column_option(form: str, text: str, *names: str) -> Any:
    return typer.Option(*names, metavar=form, help=text, rich_help_panel="Columns")


@app.command()
def export(
    root: ExistingRoot = None,
    url: Url = None,
    user: User = None,
    header: Headers = None,
    kinds: Annotated[bool, typer.Option("--kinds", help="Add kind and unit columns.")] = False,
    documents: Annotated[
        Path | None,
        typer.Option(help="Write all the documents, with their prose, to this new folder or .zip."),
    ] = None,
) -> None:
    """Print every value as CSV, or write all the documents. What is left out is named on stderr."""
    from surefoot.cli import reports_documents
    from surefoot.cli import reports_transfer as transfer

    with running(), transfer.opened(root, url, user, header or [], "zh") as journal:
        if documents:
            reports_documents.export(journal, documents)
        else:
            transfer.export(journal, with_kinds=kinds)


@app.command()
def page(
    file: Annotated[Path | None, typer.Argument(help="The same as --output.")] = None,
    output: Annotated[
        Path | None,
        typer.Option(
            "--output", "--out", "-o", help="By default stdout, or overview.html from a terminal."
        ),
    ] = None,
    root: ExistingRoot = None,
    url: Url = None,
    user: User = None,
    header: Headers = None,
    language: Annotated[Language | None, typer.Option(help="By default the browser's.")] = None,
    timezone: Annotated[str | None, typer.Option(help="By default this computer's.")] = None,
) -> None:
    """Write the dashboard as one HTML file, which needs no server and no network."""
    from surefoot.cli.reports_page import read_content, write_page

    with running():
        write_page(read_content(root, url, user, header or [], timezone), language, output or file)


@app.command("import")
def import_(
    file: Annotated[
        Path,
        typer.Argument(
            help="A CSV file, Apple Health's export, exported documents, or - for stdin.",
            exists=True,
            allow_dash=True,
        ),
    ],
    root: Root = None,
    url: Url = None,
    user: User = None,
    header: Headers = None,
    vertical: Annotated[str | None, typer.Option(help="For a file with no such column.")] = None,
    language: Annotated[Language, typer.Option(help="Of new reports.")] = "zh",
    date_order: Annotated[DateOrder | None, typer.Option(help="Settles 01/02/2026.")] = None,
    decimal: Annotated[DecimalMark | None, typer.Option(help="Settles 8,500 and 8.500.")] = None,
    encoding: Annotated[str | None, typer.Option(help="If it is not detected.")] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only say what would change.")] = False,
    skip_invalid: Annotated[
        bool, typer.Option("--skip-invalid", help="Import the rest when some values are invalid.")
    ] = False,
    timezone: Annotated[str | None, typer.Option(help="Converts times with an offset.")] = None,
    source: Annotated[
        str | None, typer.Option("--app", help="The app that wrote it, or none for a plain sheet.")
    ] = None,
    date_column: Annotated[
        str | None, _column_option("COLUMN", "Has the dates.", "--date-column", "--date")
    ] = None,
    rename: Annotated[Repeated, _column_option("COLUMN=NAME", "Names its metric.")] = None,
    skip: Annotated[Repeated, _column_option("COLUMN", "Leaves it out.")] = None,
    sums: Annotated[
        Repeated, _column_option("COLUMN", "Adds a day's rows. NAME=A+B adds columns.", "--sum")
    ] = None,
    split: Annotated[
        str | None, _column_option("COLUMN", "A metric for each of its texts.")
    ] = None,
    kind: Annotated[Repeated, _column_option("COLUMN=KIND", "Such as peak or habit.")] = None,
    unit: Annotated[Repeated, _column_option("COLUMN=UNIT", "The unit of its numbers.")] = None,
    value: Annotated[Repeated, _column_option("WORD=NUMBER", "Reads a word as that.")] = None,
    only: Annotated[Repeated, _column_option("COLUMN=TEXT", "Keeps only those rows.")] = None,
) -> None:
    """Merge an export, another app's file or a sheet into the records."""
    from surefoot.cli import reports_documents
    from surefoot.cli import reports_transfer as transfer
    from surefoot.cli.reports_columns import with_columns
    from surefoot.report_keeper.sheets.sheet import Options

    options = Options(vertical, date_order, decimal, encoding, source, date_column, split)
    with running(), transfer.opened(root, url, user, header or [], language) as journal:
        options = with_columns(
            options,
            rename=rename,
            skip=skip,
            sums=sums,
            kinds=kind,
            units=unit,
            values=value,
            only=only,
            timezone=timezone,
        )
        if reports_documents.import_(journal, file, dry_run=dry_run, skip_invalid=skip_invalid):
            return
        if file.is_dir():
            raise ValueError(f"{file} holds no daily notes")
        with nullcontext(sys.stdin.buffer) if str(file) == "-" else file.open("rb") as stream:
            transfer.import_(journal, stream, options, dry_run=dry_run, skip_invalid=skip_invalid)
