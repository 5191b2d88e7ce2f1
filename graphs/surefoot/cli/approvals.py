"""`surefoot approvals`: the calls that wait for you as an approver, and your decisions on them."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated, Any
from urllib.parse import unquote

import typer

from surefoot.cli.options import Headers
from surefoot.cli.output import fail, one_line, say, write
from surefoot.cli.running import running

if TYPE_CHECKING:
    from langgraph_sdk.client import SyncStoreClient

app = typer.Typer(no_args_is_help=True, help="Decide the tool calls that wait for your approval.")

Request = dict[str, Any]
Deployment = Annotated[str, typer.Option(help="A deployment, such as http://127.0.0.1:2024.")]
Id = Annotated[str, typer.Argument(metavar="ID", help="The request's id, or the start of it.")]
User = Annotated[str | None, typer.Option(help="Your name. By default, that of your key.")]


@app.command("list")
def list_waiting(
    url: Deployment,
    header: Headers = None,
    user: User = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
) -> None:
    """Show the calls that wait for you, oldest first."""
    with _inbox(url, header, user) as (_, _, waiting):
        if as_json:
            write(json.dumps(waiting, indent=2))
        else:
            write("\n\n".join(map(_described, waiting)) or "Nothing waits for you.")


@app.command()
def approve(request: Id, url: Deployment, header: Headers = None, user: User = None) -> None:
    """Let a call run as it is."""
    _decide(request, url, header, user, "Approved", lambda _: {"type": "approve"})


@app.command()
def reject(
    request: Id,
    url: Deployment,
    header: Headers = None,
    user: User = None,
    message: Annotated[
        str | None,
        typer.Option("--message", "--reason", "-m", help="Why. The model and the user see it."),
    ] = None,
) -> None:
    """Keep a call from running."""
    _decide(
        request, url, header, user, "Rejected", lambda _: {"type": "reject", "message": message}
    )


@app.command()
def edit(
    request: Id,
    arguments: Annotated[str, typer.Argument(help='Those to change, such as {"amount": 40}.')],
    url: Deployment,
    header: Headers = None,
    user: User = None,
) -> None:
    """Let a call run with other arguments."""

    def edited(found: Request) -> Request:
        try:
            changes = json.loads(arguments, parse_constant=int)  # which refuses NaN
        except ValueError:
            changes = None
        if not (isinstance(changes, dict) and changes):
            fail('give the arguments to change as a JSON object, such as {"amount": 40}')
        if unknown := changes.keys() - found["takes"]:
            fail(f"{found['tool']} takes {', '.join(found['takes'])}, and not {min(unknown)}")
        found["args"] |= changes
        return {"type": "edit", "edited_action": {"name": found["tool"], "args": found["args"]}}

    _decide(request, url, header, user, "Approved", edited)


def _decide(
    start: str,
    url: str,
    headers: list[str] | None,
    user: str | None,
    verb: str,
    decision: Callable[[Request], Request],
) -> None:
    from surefoot.reliability.inbox import decisions_of

    with _inbox(url, headers, user) as (store, approver, waiting):
        found = [request for request in waiting if start and request["id"].startswith(start)]
        if len(found) > 1:
            fail(f"more than one request's id starts with {start}")
        if not found:
            fail(f"no request {start} waits for you; it may have been decided or withdrawn")
        store.put_item(decisions_of(approver), found[0]["id"], decision(found[0]), index=False)
    write(f"{verb} {_call(found[0])}.")
    say("next", "this takes effect when the user's app resumes the thread")


@contextmanager
def _inbox(
    url: str, headers: list[str] | None, user: str | None
) -> Iterator[tuple["SyncStoreClient", str, list[Request]]]:
    """The store, the approver's name, and what waits for them."""
    from surefoot.cli.deployment import connected
    from surefoot.reliability.inbox import requests_to, undecided

    with running(), connected(url, headers or [], also_check="--user") as client:
        store = client.store

        def search(namespace: tuple[str, ...], **page: Any) -> Any:
            return store.search_items(namespace, **page)["items"]

        if user is None:  # a server with users lists only the caller's own namespaces
            found = store.list_namespaces(suffix=list(requests_to(None)))["namespaces"]
            names = {unquote(namespace[1]) for namespace in found}
            if len(names) > 1:
                fail("this key reaches the requests of several approvers: name one with --user")
            user = next(iter(names), "")
        yield store, user, undecided(search, user) if user else []


def _described(request: Request) -> str:
    facts = [f"{name} {request[name]}" for name in ("user", "agent", "thread") if request[name]]
    lines = [request["description"], ", ".join([*facts, f"asked {request['asked_at']}"])]
    return "\n  ".join([f"{request['id']}  {_call(request)}", *map(one_line, lines)])


def _call(request: Request) -> str:
    # The arguments are never shortened, because the approver has to see all that they approve.
    return f"{request['tool']}({json.dumps(request['args'], ensure_ascii=False)})"
