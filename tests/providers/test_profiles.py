"""Which profile a client gets. No request is sent."""

import pytest
from langchain_openai import AzureChatOpenAI, ChatOpenAI

from surefoot.providers import prepare_model
from tests.support import weather

LOCAL = "http://127.0.0.1:1/v1"


@pytest.fixture
def openai_s_own_address():
    """Here the addresses are taken as they are."""


@pytest.mark.parametrize(
    ("options", "tools", "name", "notes"),
    [
        ({"model": "gpt-5.5"}, [weather], "OpenAI", "system"),
        ({"model": "gpt-6"}, [], "OpenAI", "system"),
        ({"model": "gpt-6"}, [weather], "OpenAI Responses", "system"),
        ({"model": "qwen3", "base_url": LOCAL}, [weather], "OpenAI-compatible", "joined"),
        ({"base_url": LOCAL, "use_responses_api": True}, [], "OpenAI Responses", "joined"),
    ],
)
def test_openai_s_client_is_told_apart_by_its_address_and_its_api(options, tools, name, notes):
    profile = prepare_model(ChatOpenAI(api_key="k", **options), tools, loop_retries=True).profile
    assert (profile.name, profile.notes) == (name, notes)


def test_azure_is_openai_at_any_address():
    client = AzureChatOpenAI(api_key="k", azure_endpoint=LOCAL, api_version="1")
    assert prepare_model(client, loop_retries=True).profile.name == "OpenAI"


def test_the_caller_s_client_keeps_its_retries(start):
    claude, gemini = start("anthropic").client(), start("gemini").client()
    for client in (claude, gemini):
        prepare_model(client, [weather], loop_retries=True)
    assert (claude._client.max_retries, gemini.max_retries) == (2, 6)
