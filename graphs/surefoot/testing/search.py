"""A stand-in for Tavily's search API."""

import json
from collections.abc import Sequence
from typing import Any

from surefoot.testing.script import HttpError
from surefoot.testing.service import Connection, Request, ScriptedService

Results = Sequence[dict[str, str]]


class ScriptedSearch(ScriptedService[Results]):
    """Each step is a fault, or a list of results that have a `title`, a `url` and `content`."""

    path = "/search"
    api_key = "tvly-scripted-search-key"

    @property
    def env(self) -> dict[str, str]:
        """The variables that point Surefoot at this service."""
        return {"TAVILY_API_KEY": self.api_key, "TAVILY_API_BASE": self.url}

    def _refusal(self, request: Request) -> HttpError | None:
        if not 0 < len(request["query"].strip()) <= 400:
            return HttpError(400, "The query must have 1 to 400 characters.")
        return None

    def _error_body(self, error: HttpError) -> dict[str, Any]:
        return {"detail": {"error": error.message}}

    def _answer(self, connection: Connection, request: Request, answer: Results) -> None:
        results = [{"score": 0.9, **result} for result in answer][: request.get("max_results", 5)]
        connection.begin(200)
        connection.end(json.dumps({"query": request["query"], "results": results, "images": []}))
