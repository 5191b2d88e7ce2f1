"""Amazon Bedrock's Converse API."""

from dataclasses import replace
from typing import Any

from surefoot.internals.clients import BedrockCaching, bedrock_without_retries
from surefoot.providers.anthropic import allow_changed_prefix
from surefoot.providers.profile import PLAIN, TRANSCRIPT, Profile


class _Claude(BedrockCaching):
    def on_copy(self: Any) -> None:
        fields = {**(self.additional_model_request_fields or {})}
        allow_changed_prefix(model_of(self), fields, "anthropic_beta")
        self.additional_model_request_fields = fields or None


def model_of(client: Any) -> str:
    """`model_id` may be the address of an inference profile, which names no model."""
    return str(client.base_model_id or client.model_id)


# Some of its models refuse a user's text beside a tool's result, so a note is joined to the result.
BEDROCK = Profile(
    "Bedrock",
    origin="bedrock_converse",
    needs_tools=True,
    max_temperature=1,
    plainer=({**PLAIN, "hooks": None}, TRANSCRIPT),
    streams_end_with="reason",
    finishes={
        **dict.fromkeys(("guardrail_intervened", "content_filtered"), "filtered"),
        "malformed_tool_use": "bad_call",
    },
    errors={
        "ServiceQuotaExceededException|tokens per day": "quota",
        "UnrecognizedClientException|ExpiredTokenException|unable to locate credentials": "key",
        "ThrottlingException": "rate_limit",
        "ModelTimeoutException": "timeout",
        "(ServiceUnavailable|InternalServer|ModelStreamError|ModelNotReady)Exception": "transient",
        "No 'output' key": "transient",
    },
    leave_retries_to_loop=bedrock_without_retries,
    url=lambda client: client.client.meta.endpoint_url,
)
# Only these two families take cache points.
BEDROCK_CLAUDE = replace(BEDROCK, notes="user", hooks=_Claude)
BEDROCK_NOVA = replace(BEDROCK, hooks=BedrockCaching)
