"""`surefoot reports`: the options. The work is imported only when a command runs."""

import sys
from contextlib import nullcontext
from pathlib import Path
from typing import Annotated, Literal

import typer

from surefoot.cli.options import Headers, Url
from surefoot.cli.running import running

app = typer.Typer(no_args_is_help=True, help="Move report-keeper's records to and from CSV.")

Language = Literal["zh", "en"]
DateOrder = Literal["ymd", "dmy", "mdy"]
DecimalMark = Literal[".", ","]

_ROOT = "The records folder. By default DATA_ROOT, or else the database of `chat`."
Root = Annotated[Path | None, typer.Option(help=_ROOT, file_okay=False)]
ExistingRoot = Annotated[Path | None, typer.Option(help=_ROOT, file_okay=False, exists=True)]
User = Annotated[str | None, typer.Option(help="Whose records, where users are authenticated.")]


@app.command()
def export(
    root: ExistingRoot = None,
    url: Url = None,
    user: User = None,
    header: Headers = None,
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
            transfer.export(journal)


@app.command("import")
def import_(
    file: Annotated[
        Path,
        typer.Argument(
            help="A CSV file, exported documents, or - for stdin.", exists=True, allow_dash=True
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
) -> None:
    """Merge a CSV file into the records: an export, or a sheet with a column for each metric."""
    from surefoot.cli import reports_documents
    from surefoot.cli import reports_transfer as transfer
    from surefoot.report_keeper.sheets.reader import Options

    options = Options(vertical, date_order, decimal, encoding)
    with running(), transfer.opened(root, url, user, header or [], language) as journal:
        if reports_documents.import_(journal, file, dry_run=dry_run, skip_invalid=skip_invalid):
            return
        if file.is_dir():
            raise ValueError(f"{file} holds no daily notes")
        with nullcontext(sys.stdin.buffer) if str(file) == "-" else file.open("rb") as stream:
            transfer.import_(journal, stream, options, dry_run=dry_run, skip_invalid=skip_invalid)
