"""An `Agent`'s HTTP routes."""

import asyncio
from collections.abc import AsyncIterator, Callable, Sequence
from typing import Any, Protocol

from pydantic import ValidationError

from surefoot.environment.redaction import redact
from surefoot.reliability.budget import TokenBudgetError
from surefoot.reliability.errors import ModelRequestError
from surefoot.supervisor.embedded.query import CompletionQuery
from surefoot.supervisor.embedded.turn import AgentInterrupted

try:
    from fastapi import APIRouter, HTTPException, Request
    from sse_starlette import EventSourceResponse
except ImportError as missing:
    raise ImportError("Agent.as_api needs Surefoot's `api` extra.") from missing

MAX_BODY = 1024 * 1024

_STATUSES: dict[type[Exception], int] = {
    TokenBudgetError: 413,
    AgentInterrupted: 409,
    ModelRequestError: 502,
}
_BODY = {
    "required": True,
    "content": {"application/json": {"schema": CompletionQuery.model_json_schema()}},
}


class Answerer(Protocol):
    async def ainvoke(self, prompt: str) -> str: ...

    def astream_invoke(self, prompt: str) -> AsyncIterator[dict[str, str]]: ...


def add_routes(
    agent_on: Callable[[str | int], Answerer],
    router: APIRouter,
    route: str,
    name: str,
    description: str,
    description_stream: str,
    tags: Sequence[str],
) -> None:
    async def completion(request: Request) -> str:
        query = await _read_query(request)
        run = asyncio.create_task(agent_on(query.thread_id).ainvoke(query.prompt))
        gone = asyncio.ensure_future(request.receive())  # after the body, only a disconnect comes
        try:
            await asyncio.wait([run, gone], return_when=asyncio.FIRST_COMPLETED)
            if not run.done():
                raise HTTPException(499, "The client disconnected.")
            return run.result()
        except tuple(_STATUSES) as error:
            status = next(code for kind, code in _STATUSES.items() if isinstance(error, kind))
            raise HTTPException(status, redact(str(error))) from None
        finally:
            run.cancel()
            gone.cancel()

    async def events(query: CompletionQuery) -> AsyncIterator[dict[str, str]]:
        # In a task of its own: the response's cancel scope would also cancel the run's clean-up,
        # and the next request would get the thread before its last checkpoint is written.
        queue: asyncio.Queue[dict[str, str]] = asyncio.Queue()

        async def produce() -> None:
            async for event in agent_on(query.thread_id).astream_invoke(query.prompt):
                queue.put_nowait(event)

        run = asyncio.create_task(produce())
        try:
            while (event := await queue.get())["event"] != "done":
                yield event
            yield event
        finally:
            run.cancel()

    async def stream_completion(request: Request) -> EventSourceResponse:
        return EventSourceResponse(events(await _read_query(request)))

    shared: dict[str, Any] = {
        "methods": ["POST"],
        "tags": list(tags),
        "openapi_extra": {"requestBody": _BODY},
    }
    path = f"/{route.strip('/')}"
    router.add_api_route(
        f"{path}/completion",
        completion,
        name=f"{name} completion",
        description=description,
        **shared,
    )
    router.add_api_route(
        f"{path}/stream-completion",
        stream_completion,
        name=f"{name} stream completion",
        description=description_stream,
        **shared,
    )


async def _read_query(request: Request) -> CompletionQuery:
    """Read by hand, because FastAPI would hold a body of any size before it looked at it."""
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > MAX_BODY:
            raise HTTPException(413, f"The body is too large: the limit is {MAX_BODY} bytes.")
    try:
        return CompletionQuery.model_validate_json(body.removeprefix(b"\xef\xbb\xbf"))
    except ValidationError as invalid:
        problems = invalid.errors(include_url=False, include_context=False, include_input=False)
        raise HTTPException(422, problems) from None
