"""The route that serves each user the page of their own records.

Name it in `langgraph.json` as `"http": {"app": "surefoot.report_keeper.app:app"}`.

A browser cannot send a key with a plain visit, so the servers' own guard on custom routes stays
off. The route asks the server who is calling, and a stranger gets a page that holds only a form.
"""

import asyncio
from datetime import UTC, datetime
from importlib import import_module

from langgraph.store.base import BaseStore
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from surefoot.internals import servers
from surefoot.report_keeper.journal import Journal
from surefoot.report_keeper.options import record_store
from surefoot.report_keeper.page.content import page_content
from surefoot.report_keeper.page.document import page_document, security_policy
from surefoot.report_keeper.records.limits import RecordError
from surefoot.report_keeper.records.values import read_date
from surefoot.report_keeper.rendering.renderer import Renderer
from surefoot.report_keeper.rendering.words import WORDS

_PRIVATE = {"Cache-Control": "no-store", "X-Content-Type-Options": "nosniff"}


async def reports_page(request: Request) -> Response:
    """The caller's records, as a page or, with `Accept: application/json`, as its content."""
    try:
        user = await servers.user_of_request(request)
    except PermissionError as refusal:
        return await asyncio.to_thread(_refused, request, str(refusal))
    return await asyncio.to_thread(_records, request, user, await servers.store_of_server())


def _records(request: Request, user: str | None, store: BaseStore) -> Response:
    try:
        now = _local_time(request)
    except ValueError:
        return JSONResponse({"detail": "now is a time such as 2026-10-14T21:30."}, 422, _PRIVATE)
    try:
        content = page_content(Journal(record_store(user, store), Renderer(now.date())), now, user)
    except RecordError as error:
        return JSONResponse({"detail": str(error)}, 503, _PRIVATE)
    if _wants_json(request):
        return Response(content, 200, _PRIVATE, "application/json")
    return _page(request, content, 200)


def _local_time(request: Request) -> datetime:
    """The caller's clock says which day it is, because the server does not know their zone."""
    given = request.query_params.get("now")
    now = datetime.fromisoformat(given) if given else datetime.now(UTC)
    read_date(str(now.date()))  # it must be a date that a record can have
    return now


def _refused(request: Request, reason: str) -> Response:
    if _wants_json(request):
        response: Response = JSONResponse({"detail": reason}, 401, _PRIVATE)
    else:
        response = _page(request, None, 401)
    response.headers["WWW-Authenticate"] = "Bearer"
    return response


def _page(request: Request, content: str | None, status: int) -> Response:
    language = next((one for one in WORDS if one == request.query_params.get("language")), None)
    policy = f"{security_policy(served=True)}; frame-ancestors 'none'"
    headers = {**_PRIVATE, "Content-Security-Policy": policy}
    return Response(page_document(content, language, served=True), status, headers, "text/html")


def _wants_json(request: Request) -> bool:
    return request.headers.get("accept", "").startswith("application/json")


# Aegra takes only a FastAPI application, and LangGraph's server does not come with FastAPI.
app: Starlette = import_module("fastapi").FastAPI() if servers.on_aegra() else Starlette()
app.add_route("/reports", reports_page, methods=["GET"], include_in_schema=False)
