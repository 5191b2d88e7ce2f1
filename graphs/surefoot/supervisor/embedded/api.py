"""An `Agent`'s HTTP routes."""

import asyncio
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import suppress
from typing import Any, Protocol

from langgraph.errors import is_invalid_resume
from langgraph.types import Command
from pydantic import ValidationError
from pydantic_core import from_json

from surefoot.environment.redaction import redact
from surefoot.reliability.budget import TokenBudgetError
from surefoot.reliability.errors import ModelRequestError
from surefoot.supervisor.embedded.query import CompletionQuery, ResumeQuery
from surefoot.supervisor.embedded.turn import AgentInterrupted, NothingToResume, questions_of

try:
    from fastapi import APIRouter, HTTPException, Request
    from fastapi.responses import JSONResponse
    from sse_starlette import EventSourceResponse
except ImportError as missing:
    raise ImportError("Agent.as_api needs Surefoot's `api` extra.") from missing

MAX_BODY = 1024 * 1024

_Prompt = str | Command[Any]

_STATUSES: dict[type[Exception], int] = {
    TokenBudgetError: 413,
    NothingToResume: 409,
    ModelRequestError: 502,
}
_SCHEMA = CompletionQuery.model_json_schema()
_SCHEMA["properties"]["resume"] = {"description": "In place of prompt, an interrupt's answer."}
_SCHEMA["required"].remove("prompt")
_BODY = {"required": True, "content": {"application/json": {"schema": _SCHEMA}}}


class Answerer(Protocol):
    async def ainvoke(self, prompt: _Prompt) -> str: ...

    def astream_invoke(self, prompt: _Prompt) -> AsyncIterator[dict[str, str]]: ...


def add_routes(
    agent_on: Callable[[str | int], Answerer],
    router: APIRouter,
    route: str,
    name: str,
    description: str,
    description_stream: str,
    tags: Sequence[str],
) -> None:
    async def completion(request: Request) -> str | JSONResponse:
        thread_id, prompt = await _read_query(request)
        run = asyncio.create_task(agent_on(thread_id).ainvoke(prompt))
        gone = asyncio.ensure_future(request.receive())  # after the body, only a disconnect comes
        try:
            await asyncio.wait([run, gone], return_when=asyncio.FIRST_COMPLETED)
            if not run.done():
                raise HTTPException(499, "The client disconnected.")
            return run.result()
        except AgentInterrupted as paused:
            body = {"detail": redact(str(paused)), "interrupts": questions_of(paused)}
            return JSONResponse(body, 409)
        except ValidationError as error:
            if not is_invalid_resume(error):
                raise
            raise _refusal(error) from None
        except tuple(_STATUSES) as error:
            status = next(code for kind, code in _STATUSES.items() if isinstance(error, kind))
            raise HTTPException(status, redact(str(error))) from None
        finally:
            run.cancel()
            gone.cancel()

    async def events(thread_id: str | int, prompt: _Prompt) -> AsyncIterator[dict[str, str]]:
        # In a task of its own: the response's cancel scope would also cancel the run's clean-up,
        # and the next request would get the thread before its last checkpoint is written.
        queue: asyncio.Queue[dict[str, str]] = asyncio.Queue()

        async def produce() -> None:
            async for event in agent_on(thread_id).astream_invoke(prompt):
                queue.put_nowait(event)

        run = asyncio.create_task(produce())
        try:
            while (event := await queue.get())["event"] != "done":
                yield event
            yield event
        finally:
            run.cancel()

    async def stream_completion(request: Request) -> EventSourceResponse:
        return EventSourceResponse(events(*await _read_query(request)))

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
        response_model=str,
        **shared,
    )
    router.add_api_route(
        f"{path}/stream-completion",
        stream_completion,
        name=f"{name} stream completion",
        description=description_stream,
        **shared,
    )


async def _read_query(request: Request) -> tuple[str | int, _Prompt]:
    """Read by hand, because FastAPI would hold a body of any size before it looked at it."""
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > MAX_BODY:
            raise HTTPException(413, f"The body is too large: the limit is {MAX_BODY} bytes.")
    text = body.removeprefix(b"\xef\xbb\xbf")
    try:
        if _resumes(text):
            answer = ResumeQuery.model_validate_json(text)
            return answer.thread_id, Command(resume=answer.resume)
        query = CompletionQuery.model_validate_json(text)
    except ValidationError as invalid:
        raise _refusal(invalid) from None
    return query.thread_id, query.prompt


def _resumes(text: bytearray) -> bool:
    with suppress(ValueError):
        return isinstance(data := from_json(text), dict) and data.get("resume") is not None
    return False


def _refusal(invalid: ValidationError) -> HTTPException:
    problems = invalid.errors(include_url=False, include_context=False, include_input=False)
    return HTTPException(422, problems)
