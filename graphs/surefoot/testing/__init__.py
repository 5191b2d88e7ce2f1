"""Scripted stand-ins for DeepSeek and Tavily on loopback, and the real dev server."""

from surefoot.testing.dev_server import DevServer
from surefoot.testing.provider import ScriptedProvider
from surefoot.testing.script import Call, Disconnect, HttpError, RawBody, Reply, Stall
from surefoot.testing.search import ScriptedSearch

__all__ = [
    "Call",
    "DevServer",
    "Disconnect",
    "HttpError",
    "RawBody",
    "Reply",
    "ScriptedProvider",
    "ScriptedSearch",
    "Stall",
]
