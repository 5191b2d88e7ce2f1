"""A client for the deployment that `--url` and `--header` name."""

import json
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TypeVar
from urllib.parse import urlsplit

import httpx
from langgraph_sdk.client import SyncLangGraphClient

from surefoot.cli.output import fail
from surefoot.environment import read_environment

T = TypeVar("T")

_NOT_THE_API = "--url does not answer as a LangGraph deployment does"
_HEADER = re.compile(r"\s*([\w-]+)\s*:\s*([!-~][ -~]*?)\s*", re.ASCII)
_UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)
# A run's stream carries a heartbeat, so a silence this long means that the server is gone.
_TIMEOUT = httpx.Timeout(120, connect=10)


@contextmanager
def connected(
    url: str, headers: list[str], *, also_check: str = ""
) -> Iterator[SyncLangGraphClient]:
    """Yield a client. If a request fails inside the block, the command ends with one line."""
    if urlsplit(url).scheme not in ("http", "https"):
        fail("--url starts with http:// or https://")
    warnings.filterwarnings("ignore", "Reconnecting without")  # it is meant for programmers
    try:
        with httpx.Client(
            base_url=url,
            headers=_headers(headers),
            timeout=_TIMEOUT,
            event_hooks={"response": [_require_api]},
        ) as http:
            yield SyncLangGraphClient(http)
    except httpx.HTTPStatusError as error:
        status, suspects = error.response.status_code, filter(None, ("--header", also_check))
        hint = f"; check {', '.join(suspects)} or LANGGRAPH_API_KEY" if status in (401, 403) else ""
        fail(f"the deployment answered {status}: {str(error)[:500].rstrip('.')}{hint}")
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        fail(f"the deployment cannot be reached: {str(error) or type(error).__name__}")
    except json.JSONDecodeError:
        fail(_NOT_THE_API)


def search_results(answer: list[T]) -> list[T]:
    """Fail unless a search returned a list, which shows early that `--url` is the wrong service."""
    return answer if isinstance(answer, list) else fail(_NOT_THE_API)


def is_uuid(text: str) -> bool:
    return _UUID.fullmatch(text) is not None


def _headers(lines: list[str]) -> dict[str, str]:
    # Headers are checked here, because the HTTP client's own error would quote the key.
    given = {}
    for line in lines:
        if not (header := _HEADER.fullmatch(line)):
            fail("a --header is written as 'Name: value', in ASCII")
        given[header[1].lower()] = header[2]
    key = read_environment().langgraph_api_key
    if key and not given.keys() & {"authorization", "x-api-key"}:
        given["x-api-key"] = key.get_secret_value()
    return given


def _require_api(response: httpx.Response) -> None:
    """Refuse a redirect, because the SDK would take its empty body for an answer."""
    if response.is_redirect:
        fail(f"--url redirects to {response.headers.get('location')}; give the API's own address")
