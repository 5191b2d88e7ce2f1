"""`ScriptedProvider`, behind the interface of the other vendors."""

from typing import ClassVar

from surefoot.testing import ScriptedProvider
from surefoot.testing.rules import is_thinking
from tests.providers.vendors.openai_chat import OpenAIChat
from tests.providers.vendors.steps import Error


class DeepSeek(OpenAIChat, ScriptedProvider):
    provider = "deepseek"
    name = "deepseek-flash"
    env = ScriptedProvider.env
    unset = ()
    finish_reasons: ClassVar = {"refusal": "content_filter"}
    failures: ClassVar = {
        "overflow": Error(
            400,
            "This model's maximum context length is {limit} tokens. However, you requested "
            "{tokens} tokens.",
        ),
        "bad_key": Error(401, "Authentication Fails, Your api key is invalid"),
        "quota": Error(402, "Insufficient Balance"),
        "rate_limit": Error(429, "Rate Limit Reached"),
        "overloaded": Error(503, "Server Overloaded"),
    }
    _error_body = ScriptedProvider._error_body

    def _violations(self, request):
        if refusal := ScriptedProvider._refusal(self, request):
            yield refusal

    def _sends_reasoning(self, request):
        return is_thinking(request)

    def _token_usage(self, request, reply):
        hit, miss = request.cached_tokens, request.tokens - request.cached_tokens
        cache = {"prompt_cache_hit_tokens": hit, "prompt_cache_miss_tokens": miss}
        return {**super()._token_usage(request, reply), **cache}
