"""Loads `.env` before a command's work, and prints the command's errors as single lines."""

import io
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import typer
from dotenv import load_dotenv

from surefoot.cli.output import CommandError, fail, one_line, say_each
from surefoot.common.encoding import Encoding, decode

_ENV_FILE = Path(".env")


@contextmanager
def running() -> Iterator[None]:
    try:
        prepare()
        yield
    except ValueError as error:
        problems = error.args if isinstance(error, CommandError) else [str(error)]
        say_each("error", map(one_line, problems))
        raise typer.Exit(1) from None


def prepare() -> Encoding | None:
    """Load `.env` and return its encoding, or None if there is no such file.

    Its values override the shell's, as they do on the dev server.
    """
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a locale may lack a character
    if not _ENV_FILE.exists() or _ENV_FILE.is_dir():  # a virtual environment may be `.env`
        return None
    text, encoding = read_text(_ENV_FILE)
    try:
        load_dotenv(stream=io.StringIO(text, newline=None), override=True)
    except UnicodeEncodeError:
        fail(f"{_ENV_FILE} has characters that this locale lacks; set LC_ALL to a UTF-8 one")
    return encoding


def read_text(path: Path) -> tuple[str, Encoding]:
    try:
        return decode(path.read_bytes())
    except OSError as error:
        fail(f"{path}: {error.strerror}")
    except ValueError as error:
        fail(f"{path}: {error}")
