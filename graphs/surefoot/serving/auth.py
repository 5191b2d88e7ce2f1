"""Users by API key, each with their own threads, runs, assistants, crons and store.

Name it in `langgraph.json` as `surefoot.auth:auth`. Keys are read at each request and never at
import, because Aegra serves without authentication if this module fails to load.
"""

import hmac
import logging
from collections.abc import Iterator, Mapping
from hashlib import sha256
from typing import Any

from langgraph_sdk import Auth

from surefoot.common.users import OWN_RECORDS, SERVER, user_namespace
from surefoot.environment import read_environment

auth = Auth()

_Filter = dict[str, Any]

_WRITES = ("create", "create_run", "update")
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
    return {"identity": users.pop()}


@auth.on
async def refuse_the_rest(ctx: Auth.types.AuthContext, value: Any) -> bool:
    """The servers allow whatever has no rule, such as a resource that a later version adds."""
    return False


@auth.on(resources=["threads", "crons"])
async def owner_only(ctx: Auth.types.AuthContext, value: Any) -> _Filter:
    """A run, its stream and its state are governed by their thread."""
    if ctx.action in _WRITES:
        if value.get("metadata") is None:
            value["metadata"] = {}
        value["metadata"]["owner"] = ctx.user.identity  # in place: the server holds this dict
    return {"owner": ctx.user.identity}


@auth.on.assistants
async def own_or_default(ctx: Auth.types.AuthContext, value: Any) -> _Filter:
    """Everyone may read and run the default assistants. Nobody may change them, or pose as one."""
    own = await owner_only(ctx, value)
    if ctx.action in ("read", "search"):
        return {"$or": [own, {"created_by": SERVER}]}
    if ctx.action in _WRITES and value["metadata"].get("created_by") == SERVER:
        value["metadata"]["created_by"] = ctx.user.identity
    return own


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
    return namespace[: len(own)] == own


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
