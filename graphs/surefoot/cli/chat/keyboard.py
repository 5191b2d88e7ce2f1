"""Reading what the user types."""

import sys
from contextlib import suppress

import typer


def at_terminal() -> bool:
    return sys.stdin is not None and sys.stdin.isatty()


def read_line(prompt: str) -> str:
    """One line from the terminal. The prompt stays out of a piped stdout."""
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
    """What was typed before a question appeared is not an answer to it."""
    if sys.platform != "win32":
        import termios

        termios.tcflush(sys.stdin, termios.TCIFLUSH)
