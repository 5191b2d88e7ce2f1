"""The scripted provider, held against DeepSeek's own request validator."""

import json

import httpx
import pytest
from deepseek_recipe import (
    ChatCompletionRequest,
    ConversionError,
    ConversionOptions,
    ReasoningContentBehavior,
)

from surefoot.testing import ScriptedProvider

USER = {"role": "user", "content": "Hi"}
SYSTEM = {"role": "system", "content": "Note"}


def tool(name="f"):
    return {"type": "function", "function": {"name": name, "parameters": {"type": "object"}}}


def calling(*ids, arguments="{}", **fields):
    calls = [
        {"id": id, "type": "function", "function": {"name": "f", "arguments": arguments}}
        for id in ids
    ]
    return {
        "role": "assistant",
        "content": None,
        "reasoning_content": "",
        "tool_calls": calls,
        **fields,
    }


def result(call_id, content="r"):
    return {"role": "tool", "tool_call_id": call_id, "content": content}


def request(*messages, **fields):
    return {"model": "deepseek-flash", "messages": list(messages), "tools": [tool()], **fields}


NO_THINKING = {"thinking": {"type": "disabled"}}
ACCEPTED = {
    "a round": request(USER, calling("a", "b"), result("b"), result("a")),
    "a note after the results": request(USER, calling("a"), result("a"), SYSTEM),
    "an id reused later": request(USER, calling("a"), result("a"), calling("a"), result("a")),
    "malformed arguments": request(USER, calling("a", arguments="{"), result("a")),
    "a forced call without thinking": request(USER, tool_choice="required", **NO_THINKING),
    "no reasoning without thinking": request(
        USER, calling("a", reasoning_content=None), result("a"), **NO_THINKING
    ),
    "no reasoning without tools": request(
        USER, {"role": "assistant", "content": "x"}, SYSTEM, tools=None
    ),
}
REFUSED = {
    "no messages": request(),
    "an orphaned result": request(USER, result("a")),
    "an unanswered call": request(USER, calling("a"), USER),
    "a call at the end": request(USER, calling("a")),
    "a message between results": request(USER, calling("a", "b"), result("a"), SYSTEM, result("b")),
    "a repeated id": request(USER, calling("a", "a"), result("a"), result("a")),
    "a repeated result": request(USER, calling("a"), result("a"), result("a")),
    "a null id": request(USER, calling(None), result(None)),
    "null content": request(
        USER, {"role": "assistant", "content": None, "reasoning_content": ""}, USER
    ),
    "a null result": request(USER, calling("a"), result("a", None)),
    "an empty list of calls": request(USER, calling(content="x"), USER),
    "no reasoning": request(USER, calling("a", reasoning_content=None), result("a")),
    "no reasoning in a last call": request(
        USER, calling("a", reasoning_content=None), result("a"), tools=None
    ),
    "a bad tool name": request(USER, tools=[tool("a.b")]),
    "a long tool name": request(USER, tools=[tool("a" * 129)]),
    "a repeated tool": request(USER, tools=[tool(), tool()]),
    "a forced call": request(USER, tool_choice="required"),
    "json mode without the word": request(USER, response_format={"type": "json_object"}),
    "stream options without a stream": request(USER, stream_options={"include_usage": True}),
    "an unknown role": request({"role": "developer", "content": "Hi"}, USER),
    "a lone surrogate": request({"role": "user", "content": "\ud800"}),
}


def post(provider, body, key=ScriptedProvider.api_key):
    headers = {"Authorization": f"Bearer {key}"}
    return httpx.post(f"{provider.url}/chat/completions", content=json.dumps(body), headers=headers)


def deepseek_accepts(body):
    options = ConversionOptions(reasoning_content_behavior=ReasoningContentBehavior.Reject)
    try:
        ChatCompletionRequest(json.dumps({**body, "model": "DeepSeek-V4-Pro"})).convert(options)
    except (ConversionError, ValueError):
        return False
    return True


@pytest.mark.parametrize("name", ACCEPTED | REFUSED)
def test_it_refuses_what_deepseek_refuses(provider, name):
    provider.otherwise = "Hello."
    body = (ACCEPTED | REFUSED)[name]
    assert post(provider, body).is_success == deepseek_accepts(body) == (name in ACCEPTED)


def test_it_checks_the_key_the_model_and_the_shape(provider):
    assert post(provider, request(USER), key="wrong").status_code == 401
    assert post(provider, request(USER, model="deepseek-v9")).status_code == 400
    assert post(provider, {"model": "deepseek-flash"}).status_code == 422


def test_an_unused_step_fails_the_test():
    with pytest.raises(AssertionError, match="unused step: 'Hello'"), ScriptedProvider("Hello"):
        pass


def test_an_unexpected_request_fails_the_test():
    with pytest.raises(AssertionError, match="no step left"), ScriptedProvider() as provider:
        post(provider, request(USER))
