"""The `web_search` tool: a small schema of our own over Tavily's client."""

import inspect
import re
from functools import partial
from typing import Annotated, Any

from langchain_core.tools import StructuredTool, ToolException

from surefoot.common.concurrency import ASYNC, BLOCKING, Runner, run_blocking
from surefoot.common.text import json_text, shorten
from surefoot.environment import read_environment
from surefoot.internals.tavily import TavilySearchAPIWrapper

DEADLINE = 15.0
MAX_QUERY = 400
_MAX_RESULTS = 5
_MAX_SNIPPET = 1000

# The client has no defaults for its options, and leaves out those that are None.
_NO_OPTIONS = {
    name: None
    for name in inspect.signature(TavilySearchAPIWrapper.raw_results_async).parameters
    if name not in ("self", "kwargs")
}
_STATUS = re.compile(r"Error (\d{3})")
_QUOTA_SPENT = "The search quota is spent. The operator has to raise the Tavily plan's limit"
_MEANINGS = {
    401: "Tavily refused the key. The operator has to check TAVILY_API_KEY",
    432: _QUOTA_SPENT,
    433: _QUOTA_SPENT,
}


class SearchUnavailable(RuntimeError):
    """A failure that may pass. The loop retries it, so the tool itself does not."""


async def _search(runner: Runner, query: str) -> str:
    environment = read_environment()
    if environment.tavily_api_key is None:
        raise ToolException(
            "Error: web search is not available, because TAVILY_API_KEY is not set."
        )
    query = query.strip()
    if not 0 < len(query) <= MAX_QUERY:
        raise ToolException(
            f"Error: the query must have 1 to {MAX_QUERY} characters, not {len(query)}."
        )
    client = TavilySearchAPIWrapper(
        # The client calls `str()` on the key, which would turn a SecretStr into asterisks.
        tavily_api_key=environment.tavily_api_key.get_secret_value(),  # type: ignore[arg-type]
        api_base_url=environment.tavily_api_base,
    )
    # Sync callers use the async client too, because only it can be stopped at the deadline.
    options: dict[str, Any] = {**_NO_OPTIONS, "query": query, "max_results": _MAX_RESULTS}
    try:
        found = await runner.call(
            None, partial(client.raw_results_async, **options), deadline=DEADLINE
        )
    except Exception as error:
        if not (reported := _STATUS.match(str(error))):
            raise
        status = int(reported[1])
        if status in (408, 429) or status >= 500:
            raise SearchUnavailable(f"Tavily answered HTTP {status}") from None
        meaning = _MEANINGS.get(status, "Tavily refused the request")
        raise ToolException(f"Error: the search failed (HTTP {status}). {meaning}.") from None
    results = [_result(entry) for entry in found.get("results") or ()]
    return json_text(results) if results else "No results. Try other words."


def _result(entry: dict[str, Any]) -> dict[str, Any]:
    snippet = shorten(entry.get("content") or "", _MAX_SNIPPET)
    return {"title": entry.get("title"), "snippet": snippet, "url": entry.get("url")}


def _web_search(query: Annotated[str, f"A few keywords, at most {MAX_QUERY} characters"]) -> str:
    return run_blocking(_search(BLOCKING, query))


async def _aweb_search(query: str) -> str:
    return await _search(ASYNC, query)


web_search = StructuredTool.from_function(
    _web_search,
    _aweb_search,
    name="web_search",
    description="Search the web. Returns titles, snippets and URLs.",
    handle_tool_error=True,
    metadata={"effect": "read", "idempotent": True, "max_retries": 2},
)
