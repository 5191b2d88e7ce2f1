"""A stand-in for Tavily's search and extract APIs."""

import json
from collections.abc import Sequence
from typing import Any

from surefoot.testing.script import HttpError
from surefoot.testing.service import Connection, Request, ScriptedService

Results = Sequence[dict[str, str]] | str


class ScriptedSearch(ScriptedService[Results]):
    """Each step is a fault, or a list of results that have a `title`, a `url` and `content`.

    A result may have a `published_date`. The step for `read_page` is the page's text, or such a
    list, in which a result with an `error` is a page that Tavily could not fetch.
    """

    path = "/search"
    _other_paths = ("/extract",)
    api_key = "tvly-scripted-search-key"

    @property
    def env(self) -> dict[str, str]:
        """The variables that point Surefoot at this service."""
        return {"TAVILY_API_KEY": self.api_key, "TAVILY_API_BASE": self.url}

    def _refusal(self, request: Request) -> HttpError | None:
        if "urls" in request:
            return None if 0 < len(_urls(request)) <= 20 else HttpError(400, "Give 1 to 20 URLs.")
        if not 0 < len(request["query"].strip()) <= 400:
            return HttpError(400, "The query must have 1 to 400 characters.")
        if request.get("time_range", "d") not in ("day", "week", "month", "year", *"dwmy"):
            return HttpError(400, "Invalid time range.")
        return None

    def _error_body(self, error: HttpError) -> dict[str, Any]:
        return {"detail": {"error": error.message}}

    def _answer(self, connection: Connection, request: Request, answer: Results) -> None:
        results = [{"content": answer}] if isinstance(answer, str) else answer
        respond = _extracted if connection.path.endswith("/extract") else _found
        connection.begin(200)
        connection.end(json.dumps(respond(request, results)))


def _found(request: Request, results: Sequence[dict[str, str]]) -> dict[str, Any]:
    has_dates = request.get("include_published_date") or request.get("topic") == "news"
    found = [
        {"score": 0.9} | {k: v for k, v in result.items() if has_dates or k != "published_date"}
        for result in results[: request.get("max_results", 5)]
    ]
    return {"query": request["query"], "results": found, "images": []}


def _extracted(request: Request, results: Sequence[dict[str, str]]) -> dict[str, Any]:
    pages = [
        {"url": _urls(request)[0]}
        | {"raw_content" if key == "content" else key: value for key, value in result.items()}
        for result in results
    ]
    return {
        "results": [page for page in pages if "error" not in page],
        "failed_results": [page for page in pages if "error" in page],
    }


def _urls(request: Request) -> list[str]:
    return [request["urls"]] if isinstance(request["urls"], str) else list(request["urls"])
