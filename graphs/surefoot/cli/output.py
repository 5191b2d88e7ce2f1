"""Writing to the terminal. Control characters are escaped, so that no text can command it."""

import re
from collections.abc import Iterable
from typing import NoReturn

import typer

# This matches controls other than tab and newline, text direction overrides and lone surrogates.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


class CommandError(ValueError):
    """Ends the command with a line for each of its arguments, and status 1."""


def printable(text: str) -> str:
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], text.replace("\r\n", "\n"))


def one_line(text: str) -> str:
    return " ".join(text.split())


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def error_text(error: Exception) -> str:
    """Our own errors are whole sentences. Any other error is shown with its type."""
    return str(error) if isinstance(error, RuntimeError | ValueError) else repr(error)


def write(text: str, colour: str | None = None, *, newline: bool = True) -> None:
    """Print a result on stdout."""
    text = printable(text)
    typer.echo(typer.style(text, fg=colour) if colour else text, nl=newline)


def say(label: str, text: str) -> None:
    """Print a labelled remark on stderr."""
    typer.echo(f"{typer.style(printable(label) + ':', bold=True)} {printable(text)}", err=True)


def say_each(label: str, lines: Iterable[str]) -> None:
    for line in lines:
        say(label, line)


def fail(*problems: str) -> NoReturn:
    raise CommandError(*problems)
