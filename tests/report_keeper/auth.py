"""A deployment's authentication, in which the token is the user's name."""

from langgraph_sdk import Auth

from surefoot.report_keeper.storage.platform import records_namespace

auth = Auth()


@auth.authenticate
async def authenticate(authorization: str | None):
    if not authorization:
        raise Auth.exceptions.HTTPException(401, "No token")
    return {"identity": authorization}


@auth.on.store
async def own_records_only(ctx, value):
    own = records_namespace(ctx.user.identity)
    return tuple(value["namespace"] or ())[: len(own)] == own
