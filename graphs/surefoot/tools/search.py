"""The `web_search` and `read_page` tools: small schemas of our own over Tavily's clients."""

import inspect
import re
from functools import partial
from ipaddress import ip_address
from typing import Annotated, Any, Literal, get_args
from urllib.parse import urlsplit

from langchain_core.tools import StructuredTool, ToolException
from pydantic import BaseModel, Field, model_validator
from pydantic.json_schema import SkipJsonSchema

from surefoot.common.concurrency import ASYNC, BLOCKING, Runner, run_blocking
from surefoot.common.text import json_text, shorten
from surefoot.environment import read_environment
from surefoot.internals.tavily import TavilyExtractAPIWrapper, TavilySearchAPIWrapper

DEADLINE = 15.0
"""Tavily itself gives up on a page after 10 seconds."""
HOW_TO_CITE = "Cite a web page right after what you took from it, as [title](URL)."
MAX_QUERY = 400
_MAX_RESULTS = 5
_MAX_SNIPPET = 1000

_STATUS = re.compile(r"Error (\d{3})")
_QUOTA_SPENT = "The quota is spent. The operator has to raise the Tavily plan's limit"
_MEANINGS = {
    401: "Tavily refused the key. The operator has to check TAVILY_API_KEY",
    432: _QUOTA_SPENT,
    433: _QUOTA_SPENT,
}
_SCHEME = re.compile(r"[a-z][a-z\d+.-]*:(?!\d+(?:/|$))", re.IGNORECASE)
_PUBLIC_HOST = re.compile(r"(?:[\w*-]+\.)+(?!(?:local|localhost|internal)\.?$)[^\W\d][\w-]*\.?")
_Range = Literal["day", "week", "month", "year"]
_METADATA = {"effect": "read", "idempotent": True, "max_retries": 2}


class SearchUnavailable(RuntimeError):
    """A failure that may pass. The loop retries it, so the tool itself does not."""


async def _ask_tavily(
    runner: Runner,
    kind: type[TavilySearchAPIWrapper | TavilyExtractAPIWrapper],
    what: str,
    **options: Any,
) -> dict[str, Any]:
    environment = read_environment()
    if environment.tavily_api_key is None:
        raise ToolException(f"Error: {what} is not available, because TAVILY_API_KEY is not set.")
    # Sync callers use the async client too, because only it can be stopped at the deadline.
    send = kind(
        # The client calls `str()` on the key, which would turn a SecretStr into asterisks.
        tavily_api_key=environment.tavily_api_key.get_secret_value(),  # type: ignore[arg-type]
        api_base_url=environment.tavily_api_base,
    ).raw_results_async
    # The client has no defaults for its options, and leaves out those that are None.
    options = dict.fromkeys(inspect.signature(send).parameters) | options
    try:
        return await runner.call(None, partial(send, **options), deadline=DEADLINE)
    except Exception as error:
        if not (reported := _STATUS.match(str(error))):
            raise
        status = int(reported[1])
        if status in (408, 429) or status >= 500:
            raise SearchUnavailable(f"Tavily answered HTTP {status}") from None
        meaning = _MEANINGS.get(status, "Tavily refused the request")
        raise ToolException(f"Error: {what} failed (HTTP {status}). {meaning}.") from None


class _Search(BaseModel):
    query: Annotated[str, Field(description=f"A few keywords, at most {MAX_QUERY} characters")]
    # A factory keeps the default out of the schema, which every request carries.
    time_range: _Range | SkipJsonSchema[None] = Field(default_factory=lambda: None)
    domains: list[str] | SkipJsonSchema[None] = Field(default_factory=lambda: None)

    @model_validator(mode="before")
    @classmethod
    def _as_models_write_it(cls, given: dict[str, Any]) -> dict[str, Any]:
        """They leave filters blank, and know Tavily's own spellings."""
        span, sites = given.get("time_range"), given.get("domains") or given.get("include_domains")
        if isinstance(span, str):
            span = {name[0]: name for name in get_args(_Range)}.get(span, span.lower())
        if isinstance(sites, str):
            sites = re.findall(r"[^\s,]+", sites)
        return {**given, "time_range": span or None, "domains": sites or None}


async def _search(
    runner: Runner, query: str, time_range: str | None = None, domains: list[str] | None = None
) -> str:
    query = query.strip()
    if not 0 < len(query) <= MAX_QUERY:
        raise ToolException(
            f"Error: the query must have 1 to {MAX_QUERY} characters, not {len(query)}."
        )
    sites = [re.sub(r"^(?:site:)?(?:https?://)?", "", d.strip()).rstrip("/") for d in domains or ()]
    found = await _ask_tavily(
        runner,
        TavilySearchAPIWrapper,
        "web search",
        query=query,
        max_results=_MAX_RESULTS,
        time_range=time_range,
        include_domains=list(filter(None, sites)) or None,
        include_published_date=True,  # without this, only a search for news has dates
    )
    if results := [_result(entry) for entry in found.get("results") or ()]:
        return json_text(results)
    return f"No results. Try other words{', or fewer filters' if time_range or sites else ''}."


def _result(entry: dict[str, Any]) -> dict[str, Any]:
    snippet = shorten(entry.get("content") or "", _MAX_SNIPPET)
    result = {"title": entry.get("title"), "snippet": snippet, "url": entry.get("url")}
    return result | ({"published_date": day} if (day := entry.get("published_date")) else {})


class _Page(BaseModel):
    url: str


async def _read(runner: Runner, url: str) -> str:
    url = _public_url(url)
    found = await _ask_tavily(runner, TavilyExtractAPIWrapper, "reading the page", urls=[url])
    for page in found.get("results") or ():
        if text := (page.get("raw_content") or "").strip():
            title = " ".join((page.get("title") or "").split())
            return f"{title and f'Title: {title}'}\nURL: {page.get('url') or url}\n\n{text}".strip()
    # Tavily answers 200 for a page that it could not fetch.
    reasons = [failed.get("error") for failed in found.get("failed_results") or ()]
    reason = shorten(str(next(filter(None, reasons), "it has no text")), 200)
    raise ToolException(f"Error: the page could not be read ({reason}). Try another source.")


def _public_url(given: str) -> str:
    """Tavily cannot reach a private address, and should not be told one, or a password."""
    url = given.strip().strip("<>")
    url = url if _SCHEME.match(url) else f"https://{url}"
    try:
        parts = urlsplit(url)
        host = parts.hostname or ""
        is_public = _PUBLIC_HOST.fullmatch(host) or ip_address(host).is_global
        if is_public and parts.scheme in ("http", "https") and "@" not in parts.netloc:
            return url
    except ValueError:
        pass
    raise ToolException(
        "Error: the URL must be the http or https address of a public page, with no password."
    )


web_search = StructuredTool(
    name="web_search",
    description="Search the web. Gives snippets, URLs and dates.",
    args_schema=_Search,
    func=lambda query, **filters: run_blocking(_search(BLOCKING, query, **filters)),
    coroutine=lambda query, **filters: _search(ASYNC, query, **filters),
    handle_tool_error=True,
    metadata={**_METADATA},
)
read_page = StructuredTool(
    name="read_page",
    description="Read the text of a web page.",
    args_schema=_Page,
    func=lambda url: run_blocking(_read(BLOCKING, url)),
    coroutine=lambda url: _read(ASYNC, url),
    handle_tool_error=True,
    metadata={**_METADATA},
)
