"""Claude, at Anthropic."""

import re
from typing import Any

from langchain_core.messages import BaseMessage

from surefoot.internals.clients import ClientHooks, anthropic_without_retries
from surefoot.providers.profile import PLAIN, TRANSCRIPT, Profile

_BINDS_THINKING = re.compile(r"claude-(\w+-(5-[5-9]|[6-9])|(fable|mythos)-5-[1-9])(?!\d)")
_BINDING_BETA = "thinking-binding-controls-2026-08-01"


def allow_changed_prefix(model: str, fields: dict[str, Any], betas: str) -> None:
    """From 5.5 on, a thinking block is bound to all that came before it in its request.

    A note, a trim or a new briefing changes that. This has Claude drop such a block, where it would
    otherwise refuse every later request. `betas` is the name of the field that lists them.
    """
    thinking = fields.get("thinking") or {"type": "adaptive"}
    if _BINDS_THINKING.search(model) and thinking.get("type") != "disabled":
        binding = {"prefix_mismatch_behavior": "drop_block"}
        fields["thinking"] = {"block_binding": binding, **thinking}
        fields[betas] = list(dict.fromkeys([*(fields.get(betas) or ()), _BINDING_BETA]))


class _Claude(ClientHooks):
    def amend_payload(self, messages: list[BaseMessage], payload: dict[str, Any]) -> None:
        allow_changed_prefix(payload["model"], payload, "betas")
        if not _has_cache_marker(payload):  # only four are allowed, so a caller's own stand alone
            payload["cache_control"] = {"type": "ephemeral"}


def _has_cache_marker(value: Any) -> bool:
    if isinstance(value, dict):
        return "cache_control" in value or any(map(_has_cache_marker, value.values()))
    return isinstance(value, list) and any(map(_has_cache_marker, value))


ANTHROPIC = Profile(
    "Anthropic",
    origin="anthropic",
    notes="user",
    no_calls={"type": "none"},
    needs_tools=True,
    max_temperature=1,
    plainer=({**PLAIN, "hooks": None}, TRANSCRIPT),
    streams_end_with="reason",
    finishes={"model_context_window_exceeded": "overflowed"},
    errors={
        "enforced_spend_limit_reached|billing_error|specified API usage limits": "quota",
        "authentication_error": "key",
        "request_too_large": "overflow",
        "rate_limit_error": "rate_limit",
        "overloaded_error": "transient",
        "invalid `signature`": "shape",
    },
    hooks=_Claude,
    leave_retries_to_loop=anthropic_without_retries,
    url=lambda client: client.anthropic_api_url,
)
