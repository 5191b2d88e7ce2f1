"""Ollama's own API. It caches by itself, and takes no `tool_choice`."""

from surefoot.internals.clients import ollama_url
from surefoot.providers.profile import Profile, never

OLLAMA = Profile(
    "Ollama",
    origin="ollama",
    verbatim=never,
    reasoning="own",
    streams_end_with="reason",
    errors={
        "(weekly|hourly|session) usage limit": "quota",
        "error parsing tool call": "bad_call",
        "no data received from ollama": "transient",
    },
    url=ollama_url,
)
