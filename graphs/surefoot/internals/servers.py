"""What we need from the server that we run in, and which neither server hands to a graph or a rule.

The servers are not our dependencies, so their modules are taken from the running process.
"""

import sys
from collections.abc import Mapping, Sequence
from importlib import import_module
from typing import Any
from uuid import UUID

from langgraph.store.base import BaseStore
from langgraph_sdk import get_client
from langgraph_sdk.errors import NotFoundError

from surefoot.common.users import SERVER

Record = Mapping[str, Any]

_ASSISTANT = "SELECT * FROM assistant WHERE assistant_id = "


def on_aegra() -> bool:
    return "aegra_api" in sys.modules


async def stored_assistant(assistant_id: object) -> Record | None:
    """The assistant with this id, whoever owns it."""
    if on_aegra():
        return await _row(f"{_ASSISTANT}:id", id=str(assistant_id))
    return await _get("assistants", assistant_id)


async def assistant_of_run(configurable: Record) -> Record | None:
    """On Aegra, `assistant_id` is whatever the caller says, but `run_id` is the server's."""
    if on_aegra():
        query = f"{_ASSISTANT}(SELECT assistant_id FROM runs WHERE run_id = :id)"
        return await _row(query, id=str(configurable["run_id"]))
    return await stored_assistant(configurable["assistant_id"])


async def assistant_id_of_cron(cron_id: object, user: str) -> str | None:
    """It is `None` unless the user has such a cron."""
    if on_aegra():
        query = "SELECT assistant_id, user_id FROM crons WHERE cron_id = :id"
        cron = await _row(query, id=str(cron_id))
    else:
        cron = await _get("runs/crons", cron_id)
    return str(cron["assistant_id"]) if cron and cron["user_id"] == user else None


async def last_assistant_id(thread_id: str) -> str | None:
    """On Aegra, the assistant of the thread's latest run."""
    query = "SELECT assistant_id FROM runs WHERE thread_id = :id ORDER BY created_at DESC LIMIT 1"
    run = await _row(query, id=thread_id)
    return run["assistant_id"] if run else None


async def share_on_aegra(user: Any, action: str, value: Record, admins: Sequence[str]) -> None:
    """Let an admin's request write an assistant that other users can run.

    Whatever the rules say, Aegra gives a user only their own assistants and the server's. So a
    published one is stored as the server's, and a request that changes it is made in that name.
    Its `metadata.owner` is still an admin, which is what the rules go by.
    """
    shared = (value.get("metadata") or {}).get("published") is True
    if action != "create":
        shared = bool(
            await _row(
                "UPDATE assistant SET user_id = :server WHERE assistant_id = :id "
                "AND metadata->>'owner' = ANY(:admins) AND (user_id = :server OR :shared) "
                "RETURNING assistant_id",
                server=SERVER,
                id=value["assistant_id"],
                admins=list(admins),
                shared=shared,
            )
        )
    if shared:
        user.identity = SERVER


def user_of_update(configurable: Record) -> str | None:
    """Who calls `update_state`. The name is empty if the request has written over it."""
    if on_aegra():
        return str(getattr(configurable.get("langgraph_auth_user"), "identity", ""))
    utils = sys.modules.get("langgraph_api.utils")
    context = utils.get_auth_ctx() if utils else None
    return context.user.identity if context and context.user.is_authenticated else None


async def user_of_request(request: Any) -> str | None:
    """Authenticate a request to a custom route as the server does its own, or refuse it.

    The user is the one whom a run would get, so it is `None` on a server without users.
    """
    errors = import_module("starlette.authentication")
    if on_aegra():
        backend = import_module("aegra_api.core.auth_middleware").get_auth_backend()
    else:
        backend = import_module("langgraph_api.auth.middleware").auth_middleware.kwargs["backend"]
    try:
        found = await backend.authenticate(request)
    except (errors.AuthenticationError, import_module("starlette.exceptions").HTTPException) as no:
        raise PermissionError(getattr(no, "detail", str(no))) from None
    if found is None:
        raise PermissionError("Authentication is required.")
    return None if isinstance(found[1], errors.UnauthenticatedUser) else str(found[1].identity)


async def store_of_server() -> BaseStore:
    """The store that runs get, for a custom route."""
    store: BaseStore = (
        import_module("aegra_api.core.database").db_manager.get_store()
        if on_aegra()
        else await import_module("langgraph_api.store").get_store()
    )
    return store


def forbidden(reason: str) -> Exception:
    """A 403, for code that runs within a request but outside the rules."""
    module = import_module("fastapi" if on_aegra() else "starlette.exceptions")
    error: Exception = module.HTTPException(403, reason)
    return error


async def _get(resource: str, id: object) -> Record | None:
    """Ask LangGraph's server within the process, as nobody, so that no rule hides the answer."""
    try:
        path = f"/{resource}/{UUID(str(id))}"
    except ValueError:
        return None
    signed_in = import_module("langgraph_api.utils").AuthContext
    token = signed_in.set(None)
    try:
        async with get_client(api_key=None) as client:
            found: Record = await client.http.get(path)
            return found
    except NotFoundError:
        return None
    finally:
        signed_in.reset(token)


async def _row(query: str, **parameters: Any) -> Record | None:
    sessions = import_module("aegra_api.core.orm")._get_session_maker()
    async with sessions() as session, session.begin():
        result = await session.execute(import_module("sqlalchemy").text(query), parameters)
        row: Record | None = result.mappings().first()
        return row
