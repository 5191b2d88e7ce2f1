"""Users by API key, each with their own threads, runs, assistants, crons and store.

With `SUREFOOT_ADMINS` set, only admins make assistants. `publishing.py` says what others may run.

Name it in `langgraph.json` as `surefoot.auth:auth`. Keys are read at each request and never at
import, because Aegra serves without authentication if this module fails to load.
"""

import hmac
import logging
from collections.abc import Iterator, Mapping, Sequence
from hashlib import sha256
from typing import Any, cast

from langgraph_sdk import Auth

from surefoot.common.users import OWN_RECORDS, SERVER, TURNS, user_label, user_namespace
from surefoot.environment import read_environment
from surefoot.internals import servers
from surefoot.serving.publishing import NotAllowed, check_metadata, check_run, is_published

auth = Auth()

_Filter = dict[str, Any]

_WRITES = ("create", "create_run", "update")
_READS = ("read", "search")
_ADMINS_ONLY = "Only an admin can create or change an assistant, or mark one as published."
_LISTINGS = ("search", "list_namespaces")

logger = logging.getLogger(__name__)


@auth.authenticate
async def authenticate(headers: Mapping[Any, Any]) -> Auth.types.MinimalUserDict:
    try:
        keys = read_environment().surefoot_api_keys
    except ValueError as error:
        logger.error("Refusing every request. %s", error)
        raise _refusal("The server's environment is invalid: see its log.") from None
    if not keys:
        raise _refusal("The server has no users: set SUREFOOT_API_KEYS.")
    # Digests have one length, and every pair is compared, so the time taken reveals no key.
    offered = [sha256(key).digest() for key in _offered_keys(headers)]
    users = {
        user
        for user, key in keys
        for digest in offered
        if hmac.compare_digest(digest, sha256(key.get_secret_value().encode()).digest())
    }
    if len(users) != 1:
        raise _refusal("Send one user's key, as X-Api-Key or as Authorization: Bearer.")
    if SERVER in users:  # Aegra would let everyone run this user's assistants
        raise _refusal(f"The name {SERVER} is the server's own: change it in SUREFOOT_API_KEYS.")
    # Aegra keeps each user to their own namespace, except where a scope names such an attribute.
    signed_in = {"identity": users.pop(), "surefoot_records": TURNS[-1]}
    return cast(Auth.types.MinimalUserDict, signed_in)


@auth.on
async def refuse_the_rest(ctx: Auth.types.AuthContext, value: Any) -> bool:
    """The servers allow whatever has no rule, such as a resource that a later version adds."""
    return False


@auth.on(resources=["threads", "crons"])
async def owner_only(ctx: Auth.types.AuthContext, value: Any) -> _Filter:
    """A run, its stream and its state are governed by their thread."""
    if ctx.action in _WRITES:
        await _published_only(ctx, value)
        if value.get("metadata") is None:
            value["metadata"] = {}
        value["metadata"]["owner"] = ctx.user.identity  # in place: the server holds this dict
    return {"owner": ctx.user.identity}


@auth.on.assistants
async def own_or_default(ctx: Auth.types.AuthContext, value: Any) -> _Filter:
    """Everyone may read and run the default assistants. Nobody may change them, or pose as one."""
    own, admins = await owner_only(ctx, value), read_environment().surefoot_admins
    if ctx.action in _WRITES and value["metadata"].get("created_by") == SERVER:
        value["metadata"]["created_by"] = ctx.user.identity
    if admins and ctx.user.identity not in admins:
        if ctx.action in _WRITES:
            raise Auth.exceptions.HTTPException(403, _ADMINS_ONLY)
        published = [{"owner": admin, "published": True} for admin in admins]
        return _any_of(own, *published) if ctx.action in _READS else own
    owners = [{"owner": admin} for admin in admins] or [own]  # admins share their assistants
    if ctx.action in _READS:
        return _any_of(*owners, {"created_by": SERVER})
    if admins:
        try:
            check_metadata(value.get("metadata") or {})
        except NotAllowed as invalid:
            raise Auth.exceptions.HTTPException(422, str(invalid)) from None
        if servers.on_aegra():
            await servers.share_on_aegra(ctx.user, ctx.action, value, admins)
    return _any_of(*owners)


@auth.on.store
async def own_namespace_only(ctx: Auth.types.AuthContext, value: Any) -> bool:
    own = user_namespace(ctx.user.identity)
    # Aegra has other names for the namespace of a listing.
    field = next(name for name in ("namespace", "namespace_prefix", "prefix") if name in value)
    if ctx.action in _LISTINGS and not value[field]:
        value[field] = own
    namespace = tuple(value[field] or ())
    if ctx.action in ("put", "delete") and namespace[len(own) : len(own) + 1] == (OWN_RECORDS,):
        return False  # without its record, a payment could be made again
    if ctx.action in ("search", "get") and namespace[: len(TURNS)] == TURNS:
        return _may_read_turns(ctx.user.identity, namespace)
    return namespace[: len(own)] == own


def _may_read_turns(user: str, namespace: tuple[str, ...]) -> bool:
    """The refusal has the user's own label, with which `surefoot stats` asks again."""
    label = user_label(user)
    if user in read_environment().surefoot_admins or namespace[len(TURNS) + 1 :] == (label,):
        return True
    raise Auth.exceptions.HTTPException(
        403, f"Only admins read the turns of all users. The namespaces of yours end in {label}."
    )


async def _published_only(ctx: Auth.types.AuthContext, value: Any) -> None:
    """Refuse a run or a cron that only an admin may ask for."""
    admins, user = read_environment().surefoot_admins, ctx.user.identity
    if not admins or user in admins or not (ctx.action == "create_run" or ctx.resource == "crons"):
        return
    if servers.on_aegra():  # it passes the request's body, in which a v2 command has `params`
        run = _fields(value.get("params")) if "method" in value else value
        configurable = _fields(run.get("config")).get("configurable")
        settings = [configurable, run.get("context"), run.get("checkpoint")]
        if value.get("method", "run.start") != "run.start":  # it answers an interrupt
            run = {**run, "command": run}
            if not run.get("assistant_id"):  # Aegra then takes that of the thread's last run
                run["assistant_id"] = await servers.last_assistant_id(value["thread_id"])
    elif ctx.resource == "crons":
        run = value["payload"] or {}
        settings = [_fields(run.get("config")).get("configurable"), run.get("context")]
    else:  # `context` now has all that the caller set, and `configurable` has headers as well
        run = {**value["kwargs"], "assistant_id": value["assistant_id"]}
        settings = [run.get("context")]

    assistant_id = run.get("assistant_id")
    if ctx.action == "update":
        assistant_id = await servers.assistant_id_of_cron(value["cron_id"], user)
        if assistant_id is None or not (any(settings) or run.get("input")):
            return  # a cron can be switched off even when its assistant is no longer published
    assistant = await servers.stored_assistant(assistant_id)
    published = assistant if is_published(assistant, admins) else None
    try:
        check_run(published, [*map(_fields, settings)], run)
    except NotAllowed as refusal:
        status = 404 if _is_hidden(assistant, user, admins) else 403
        if status == 403 and "a2a" in _fields(value.get("metadata")):
            status = 400  # the only refusal whose text the A2A endpoint passes on
        raise Auth.exceptions.HTTPException(status, str(refusal)) from None


def _is_hidden(assistant: servers.Record | None, user: str, admins: Sequence[str]) -> bool:
    owner = (assistant["metadata"] or {}).get("owner") if assistant else None
    return owner not in (None, user) and not is_published(assistant, admins)


def _fields(given: object) -> Mapping[str, Any]:
    return given if isinstance(given, Mapping) else {}


def _any_of(*filters: _Filter) -> _Filter:
    """The servers refuse an `$or` of one."""
    return {"$or": list(filters)} if len(filters) > 1 else filters[0]


def _offered_keys(headers: Mapping[Any, Any]) -> Iterator[bytes]:
    """Both headers count: the SDK adds a LangSmith key from its environment as `X-Api-Key`."""
    given = {_bytes(name).lower(): _bytes(value) for name, value in headers.items()}
    yield given.get(b"x-api-key", b"").strip()
    scheme, _, token = given.get(b"authorization", b"").partition(b" ")
    if scheme.lower() == b"bearer":
        yield token.strip()


def _bytes(text: str | bytes) -> bytes:
    """LangGraph's server passes headers as bytes, and Aegra as text."""
    return text if isinstance(text, bytes) else text.encode(errors="replace")


def _refusal(reason: str) -> Auth.exceptions.HTTPException:
    return Auth.exceptions.HTTPException(401, reason)
