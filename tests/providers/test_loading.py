import openai
import pytest
from langchain_core.messages import HumanMessage

from surefoot import ModelRequestError, load_chat_model
from surefoot.testing import HttpError, Reply
from tests.support import agent, exchange, last


def test_the_default_model_comes_from_the_environment(provider, monkeypatch):
    assert load_chat_model().model_name == "deepseek-flash"
    monkeypatch.setenv("DEEPSEEK_MODEL", "deepseek-v4-pro")
    assert load_chat_model().model_name == "deepseek-v4-pro"
    monkeypatch.setenv("SUREFOOT_MODEL", "openai:qwen3:8b")
    assert load_chat_model(base_url=provider.url).model_name == "qwen3:8b"


@pytest.mark.parametrize("name", ["deepseek:deepseek-flash", "openai:deepseek-flash"])
def test_options_reach_the_model_and_the_sdk_does_not_retry(provider, name):
    provider.add(HttpError(503))
    model = load_chat_model(name, base_url=provider.url, api_key=provider.api_key, temperature=0.5)

    with pytest.raises(openai.InternalServerError):
        model.invoke("Hi")

    assert [request["temperature"] for request in provider.requests] == [0.5]


@pytest.mark.parametrize(
    ("name", "variable"),
    [("deepseek:deepseek-flash", "DEEPSEEK_API_KEY"), ("openai:gpt", "OPENAI_API_KEY")],
)
def test_a_missing_key_is_named(monkeypatch, name, variable):
    monkeypatch.setenv(variable, "")
    with pytest.raises(ValueError, match=f"{variable} is not set"):
        load_chat_model(name)


def test_another_provider_s_key_is_never_sent_to_deepseek_s_address(provider, monkeypatch):
    monkeypatch.delenv("DEEPSEEK_API_KEY")
    monkeypatch.setenv("OPENAI_API_KEY", "sk-for-someone-else")
    with pytest.raises(ValueError, match="DEEPSEEK_API_KEY"):
        load_chat_model()


def test_thinking_can_be_turned_off(provider):
    provider.add(*[Reply("Hi.", reasoning="Hmm.")] * 2)
    replies = [load_chat_model(thinking=on).invoke("Hi") for on in (True, False)]
    assert [reply.additional_kwargs.get("reasoning_content") for reply in replies] == ["Hmm.", None]


def test_a_streamed_reply_reports_usage(provider):
    provider.add("Hello.")
    assert any(chunk.usage_metadata for chunk in load_chat_model().stream("Hi"))


def test_a_list_result_is_sent_as_text_without_escapes(provider):
    provider.add("好。")
    load_chat_model().invoke(
        [HumanMessage("q"), *exchange("f", {}, [{"type": "text", "text": "体重"}])]
    )
    assert last(provider.requests[0])["content"] == "体重"


def test_a_missing_key_is_named_for_the_other_providers_too(start, monkeypatch):
    with pytest.raises(ValueError, match=r"gemini-3.8-flash cannot be loaded: .*GOOGLE_API_KEY"):
        load_chat_model("google_genai:gemini-3.8-flash")

    vendor = start("anthropic")
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    model = load_chat_model(vendor.model)
    with pytest.raises(ModelRequestError, match=r"(?s)after 1 attempt .*ANTHROPIC_API_KEY"):
        agent(model=model, checkpointer=None).invoke({"messages": "Hi"})
