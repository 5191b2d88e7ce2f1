"""The output settings on each provider's own protocol."""

import pytest

from surefoot import Agent
from tests.providers.vendors import VENDORS, Structured

LIMITS = {
    "deepseek": (None, "max_tokens"),
    "openai-chat": (None, "max_completion_tokens"),
    "openai-responses": (None, "max_output_tokens"),
    "compatible": (None, "max_tokens"),
    "claude-4.6": (None, "max_tokens"),
    "gemini": ("generationConfig", "maxOutputTokens"),
    "ollama": ("options", "num_predict"),
    "bedrock-llama": ("inferenceConfig", "maxTokens"),
}


@pytest.mark.parametrize("name", LIMITS)
def test_sampling_has_the_provider_s_own_names(start, name):
    model = {
        "openai-chat": "gpt-4.1",
        "openai-responses": "gpt-4.1",
        "gemini": "gemini-3.1-pro-preview",
    }
    vendor = start(name, "Hello.", **({"name": model[name]} if name in model else {}))

    client = vendor.client(**({"use_responses_api": True} if "responses" in name else {}))

    Agent("a", "Helps.", client, temperature=0.25, max_output_tokens=321).invoke("Hi")

    (request,), (section, limit) = vendor.requests, LIMITS[name]
    sent = request[section] if section else request
    assert (sent["temperature"], sent[limit]) == (0.25, 321)


@pytest.mark.parametrize("name", ["anthropic", "bedrock"])
def test_a_model_that_refuses_a_temperature_gets_none(start, name):
    vendor = start(name, "Hello.")
    assert Agent("a", "Helps.", vendor.client(), temperature=0.25).invoke("Hi") == "Hello."
    assert "temperature" not in str(dict(vendor.requests[0]))


@pytest.mark.parametrize("name", VENDORS)
def test_a_json_schema_needs_no_title_and_is_repaired(start, name):
    schema = {"type": "object", "properties": {"total": {"type": "integer", "minimum": 1}}}
    vendor = start(name, "Five.", Structured({"total": 0}), Structured({"total": 5}))
    agent = Agent("a", "Helps.", vendor.client(), response_format=schema)

    agent.invoke("Say 5.")

    assert (agent.structured_response, vendor.rejections) == ({"total": 5}, [])
