"""Reading what the user types."""

import sys
from contextlib import suppress

import typer


def at_terminal() -> bool:
    return sys.stdin is not None and sys.stdin.isatty()


def read_line(prompt: str) -> str:
    """Read one line from the terminal. If stdout is a pipe, the prompt goes to stderr."""
    try:
        if not sys.stdout.isatty():
            typer.echo(prompt, nl=False, err=True)
            return input().strip()
        with suppress(ImportError):
            import readline  # noqa: F401 - gives `input` line editing and history
        return input(prompt).strip()
    except (EOFError, KeyboardInterrupt):
        typer.echo(err=True)
        raise


def discard_typeahead() -> None:
    """Drop what was typed before a question appeared, so that it is not taken for the answer."""
    if sys.platform != "win32":
        import termios

        termios.tcflush(sys.stdin, termios.TCIFLUSH)
