"""Loopback stand-ins for model vendors, which their real LangChain clients can talk to.

    with VENDORS["gemini"](Call("weather", {"city": "Ghent"}), "It is cloudy.") as vendor:
        run_the_agent(vendor.client())
    assert "18 degrees" in vendor.requests[-1].text
    assert not vendor.rejections

`vendor.py` has the interface, `steps.py` what a script may hold, and `request.py` what a test can
ask about a request. The rules and error messages come from the vendors' documentation, their
clients' source and their users' reports. They were not compared with the hosted services.
"""

from functools import partial

from tests.providers.vendors.anthropic import Anthropic
from tests.providers.vendors.bedrock import Bedrock
from tests.providers.vendors.compatible import SERVERS, Compatible
from tests.providers.vendors.deepseek import DeepSeek
from tests.providers.vendors.gemini import Gemini
from tests.providers.vendors.ollama import Ollama
from tests.providers.vendors.openai_chat import OpenAIChat
from tests.providers.vendors.openai_responses import OpenAIResponses
from tests.providers.vendors.steps import Error, Failure, Refusal, Slow, StreamError, Structured

VENDORS = {
    "deepseek": DeepSeek,
    "openai-chat": OpenAIChat,
    "openai-responses": OpenAIResponses,
    "compatible": Compatible,
    "anthropic": Anthropic,
    "gemini": Gemini,
    "ollama": Ollama,
    "bedrock": Bedrock,
}
"""One stand-in for each kind of provider, with a current model."""

VARIANTS = {
    "claude-4.6": partial(Anthropic, name="claude-sonnet-4-6"),
    "bedrock-claude-4.6": partial(Bedrock, name="us.anthropic.claude-sonnet-4-6"),
    "bedrock-llama": partial(Bedrock, name="us.meta.llama4-maverick-17b-instruct-v1:0"),
    **{name: partial(Compatible, name=name, **quirks) for name, quirks in SERVERS.items()},
}
"""The models and servers whose rules differ from those in `VENDORS`."""

__all__ = [
    "VARIANTS",
    "VENDORS",
    "Anthropic",
    "Bedrock",
    "Compatible",
    "DeepSeek",
    "Error",
    "Failure",
    "Gemini",
    "Ollama",
    "OpenAIChat",
    "OpenAIResponses",
    "Refusal",
    "Slow",
    "StreamError",
    "Structured",
]
