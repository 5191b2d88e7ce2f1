"""Keeping the run on this machine: no keys, no telemetry, and no connection beyond loopback."""

import os
import sys

from surefoot.environment import without_own_variables

_QUIET = {
    "DO_NOT_TRACK": "1",
    "LANGCHAIN_TRACING_V2": "false",
    "LANGSMITH_TRACING": "false",
    "OPENAI_AGENTS_DISABLE_TRACING": "1",
    "PYDANTIC_AI_NO_BANNER": "1",
    "PYDANTIC_AI_NO_VERSION_CHECK": "1",
    "SUREFOOT_TOKENIZER": "estimate",
    "NO_PROXY": "127.0.0.1",
    "no_proxy": "127.0.0.1",
}


def go_offline():
    for name in os.environ.keys() - without_own_variables(os.environ).keys():
        del os.environ[name]
    os.environ.update(_QUIET)
    sys.addaudithook(_only_loopback)


def _only_loopback(event, arguments):
    match event, arguments:
        case ("socket.connect", (_, (host, *_))) | ("socket.getaddrinfo", (host, *_)):
            if host not in ("127.0.0.1", b"127.0.0.1"):
                raise PermissionError(f"The benchmark stays on loopback, and {host!r} is not.")
