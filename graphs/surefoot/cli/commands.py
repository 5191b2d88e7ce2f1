"""The commands' options. The work is imported only when a command runs, so that help is quick."""

from itertools import islice
from pathlib import Path
from typing import Annotated, Literal

import typer

from surefoot.cli.options import GraphName, Headers, Url, is_remote
from surefoot.cli.running import running

assistants = typer.Typer(no_args_is_help=True, help="Keep a deployment's assistants in a file.")


def chat(
    message: Annotated[
        str | None, typer.Argument(help="Without one, chat at the terminal or read it from stdin.")
    ] = None,
    graph: Annotated[
        GraphName | None, typer.Option(help="By default the thread's, or react-reliable.")
    ] = None,
    thread: Annotated[
        str | None, typer.Option(help="Any name. By default AGENT_THREAD_ID, or a new thread.")
    ] = None,
    settings: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="KEY=VALUE", help="A setting, such as timezone=Asia/Tokyo."),
    ] = None,
    url: Url = None,
    header: Headers = None,
    assistant: Annotated[str | None, typer.Option(help="For --url: a name or an id.")] = None,
) -> None:
    """Talk to a graph, in this process or on a deployment."""
    if assistant and (graph or not url):
        raise typer.BadParameter("it needs --url, and replaces --graph", param_hint="--assistant")
    with running():
        from surefoot.cli.chat.start import start

        status = start(message, graph, thread, settings or [], url, header or [], assistant)
    raise typer.Exit(status)


def trace(
    thread: Annotated[str, typer.Argument(help="Its name or id.")],
    file: Annotated[
        Path | None, typer.Argument(help="For --as-test: the file to write. By default stdout.")
    ] = None,
    turns: Annotated[int, typer.Option(min=1, help="How many of the latest turns.")] = 10,
    url: Url = None,
    header: Headers = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
    as_test: Annotated[
        bool, typer.Option("--as-test", help="Write a pytest file that replays the thread.")
    ] = False,
) -> None:
    """Show what happened in a thread: steps, retries, guidance, handoffs, tokens and stops."""
    if as_json and as_test:
        raise typer.BadParameter("give either --json or --as-test")
    if file and not as_test:
        raise typer.BadParameter("only --as-test writes a file")
    if file and thread.endswith(".py") and file.suffix != ".py":  # --as-test FILE THREAD
        thread, file = str(file), Path(thread)
    with running():
        from surefoot.cli.trace.show import read_turns, show, show_json, write_test

        with read_turns(thread, turns, url, header or []) as (opened, recorded):
            if as_test:
                write_test(opened, recorded, header or [], file)
            elif as_json:
                show_json(opened, recorded, header or [])
            else:
                show(opened, recorded, turns)


def audit(
    file: Annotated[
        Path | None,
        typer.Argument(help="Conversations in OpenAI's chat format: JSON or JSON Lines."),
    ] = None,
    url: Url = None,
    header: Headers = None,
    writes: Annotated[
        list[str] | None,
        typer.Option("--write", help="A tool that changes something. Else they are guessed."),
    ] = None,
    limit: Annotated[int | None, typer.Option(min=1, help="Read only this many.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
) -> None:
    """Find false reports, invented values, repeated writes and loops in any agent's chats."""
    if (file is None) == (url is None):
        raise typer.BadParameter("give either a file or --url")
    with running():
        from surefoot.cli.audit.conversations import in_file, on_deployment
        from surefoot.cli.audit.report import audit

        is_remote(url, header or [])
        conversations = in_file(file) if file else on_deployment(url or "", header or [])
        audit(islice(conversations, limit), writes or [], as_json=as_json)


def stats(
    since: Annotated[str, typer.Option(help="Such as 12h, 7d or 2026-12-01.")] = "7d",
    by: Annotated[
        Literal["stop_reason", "user", "assistant", "model", "tool"],
        typer.Option(help="What each row of the table stands for."),
    ] = "stop_reason",
    url: Url = None,
    header: Headers = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
) -> None:
    """Count turns, faults, tokens and cost, and name the threads to look at."""
    with running():
        from surefoot.cli.stats import reading, report

        start = reading.read_since(since)
        if is_remote(url, header or []):
            records = reading.on_deployment(url or "", header or [], start, named=by == "assistant")
        else:
            records = reading.in_database(start)
        report.stats(records, start, by, as_json=as_json)


def doctor() -> None:
    """Check the environment, then a live model call, then a whole tool loop."""
    from surefoot.cli.doctor.examine import examine

    raise typer.Exit(0 if examine() else 1)


def demo() -> None:
    """Watch an agent survive a few faults. Needs no key: the model is scripted."""
    from surefoot.cli.demo import demo

    demo()


@assistants.command()
def apply(
    file: Annotated[Path, typer.Argument(help="A YAML file of assistants.")],
    url: Url = None,
    header: Headers = None,
    check: Annotated[bool, typer.Option("--check", help="Only validate the file.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only say what would change.")] = False,
) -> None:
    """Validate a file of assistants, show what differs, and create or update them."""
    if not (url or check):
        raise typer.BadParameter("name a deployment, or pass --check", param_hint="--url")
    with running():
        from surefoot.cli.assistants.apply import apply_file

        apply_file(file, None if check else url, header or [], dry_run=dry_run)
