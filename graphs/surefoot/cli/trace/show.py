"""Printing a thread's timeline."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path

from surefoot.cli.output import fail, one_line, write
from surefoot.cli.threads.opening import open_thread
from surefoot.cli.threads.thread import Thread
from surefoot.cli.trace.as_json import as_json
from surefoot.cli.trace.secrets import keys_in
from surefoot.cli.trace.timeline import Timeline
from surefoot.cli.trace.turns import RecordedTurn, latest_turns
from surefoot.common.text import shorten
from surefoot.environment.redaction import redact

_WIDTH = 160
_NEVER_SHORTENED = ("stopped",)  # an error ends with its remedy, which shortening would cut off
_COLOURS = {
    **dict.fromkeys(("retry", "guidance", "handoff"), "yellow"),
    **dict.fromkeys(("fault", "failure"), "red"),
    "user": "cyan",
    "answer": "green",
}


@contextmanager
def read_turns(
    name: str, count: int, url: str | None, headers: list[str]
) -> Iterator[tuple[Thread, list[RecordedTurn]]]:
    with open_thread(name, url, headers) as thread:
        if not thread.exists:
            fail(f"there is no thread {name} in {thread.place}")
        yield thread, list(latest_turns(thread, count))[::-1]


def show_json(thread: Thread, turns: list[RecordedTurn], headers: list[str]) -> None:
    write(as_json(thread, turns, keys_in(headers)))


def write_test(
    thread: Thread, turns: list[RecordedTurn], headers: list[str], file: Path | None
) -> None:
    from surefoot.cli.trace.as_test.file import as_test  # only this needs the graphs' settings

    source = as_test(thread, turns, keys_in(headers))
    if file is None or str(file) == "-":
        write(source, newline=False)
        return
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(source, encoding="utf-8")
    except OSError as error:
        fail(f"{file}: {error.strerror}")
    write(f"Wrote {file}. It holds the thread's text, so read it before you commit it.")


def show(thread: Thread, turns: list[RecordedTurn], count: int) -> None:
    write(f"Thread {thread.name} of {thread.graph}, in {thread.place}")
    if not turns:
        write("It has no messages.")
    elif len(turns) == count and turns[0].number > 1:
        write(f"The latest {count} of {turns[-1].number} turns; --turns shows more.")
    for turn in turns:
        _show_turn(turn)


def _show_turn(turn: RecordedTurn) -> None:
    start = datetime.fromisoformat(turn.started_at) if turn.started_at else None
    write(
        f"\nTurn {turn.number}" + (f", {start.astimezone():%Y-%m-%d %H:%M:%S %Z}" if start else "")
    )
    for entry in Timeline(turn):
        offset = ""
        if start and entry.at:
            offset = f"{max(0, (datetime.fromisoformat(entry.at) - start).total_seconds()):.1f} s"
        text = one_line(entry.text)
        text = redact(text) if entry.label in _NEVER_SHORTENED else shorten(text, _WIDTH)
        write(f"{offset:>9}  {entry.label:<9}{text}", _COLOURS.get(entry.label))
