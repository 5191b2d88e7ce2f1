"""The options that several commands share."""

from typing import Annotated, Literal

import typer

GraphName = Literal["react-reliable", "report-keeper", "supervisor"]

Url = Annotated[str | None, typer.Option(help="A deployment, such as http://127.0.0.1:2024.")]
Headers = Annotated[
    list[str] | None,
    typer.Option("--header", "-H", help="For --url, such as 'Authorization: Bearer TOKEN'."),
]
