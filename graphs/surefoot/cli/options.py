"""The options that several commands share."""

from typing import Annotated, Literal

import typer

from surefoot.cli.output import fail

GraphName = Literal["react-reliable", "report-keeper", "supervisor"]

Url = Annotated[str | None, typer.Option(help="A deployment, such as http://127.0.0.1:2024.")]
Headers = Annotated[
    list[str] | None,
    typer.Option("--header", "-H", help="For --url, such as 'Authorization: Bearer TOKEN'."),
]


def is_remote(url: str | None, headers: list[str]) -> bool:
    """An empty `--url` counts as remote, so that an unset shell variable causes an error."""
    if url is None and headers:
        fail("--header needs --url")
    return url is not None
