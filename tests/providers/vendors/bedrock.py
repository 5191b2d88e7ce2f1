"""Amazon Bedrock's Converse and ConverseStream. For a Claude model, Claude's rules hold too."""

import json
import os
import re
import struct
import zlib
from itertools import pairwise
from typing import ClassVar

from tests.providers.vendors.claude import Conversation, unpaired
from tests.providers.vendors.request import as_json
from tests.providers.vendors.steps import Error
from tests.providers.vendors.vendor import Token, Vendor, as_object, new_id, output_tokens, pieces

_EXCEPTIONS = {
    403: "AccessDeniedException",
    404: "ResourceNotFoundException",
    408: "ModelTimeoutException",
    424: "ModelErrorException",
    429: "ThrottlingException",
    503: "ServiceUnavailableException",
}


class Bedrock(Vendor):
    provider = "bedrock_converse"
    name = "us.anthropic.claude-sonnet-5-5"
    path = "/converse"
    api_key = "STANDINACCESSKEY"
    unset = ("AWS_PROFILE", "AWS_DEFAULT_PROFILE", "AWS_SESSION_TOKEN", "AWS_BEARER_TOKEN_BEDROCK")
    caches_unasked = False
    has_filler = False
    stream_type = "application/vnd.amazon.eventstream"
    finish_reasons: ClassVar = {
        "stop": "end_turn",
        "tool_calls": "tool_use",
        "length": "max_tokens",
        "content_filter": "content_filtered",
        "refusal": "content_filtered",
    }
    failures: ClassVar = {
        "overflow": Error(400, "Input is too long for requested model."),
        "bad_key": Error(
            403,
            "The security token included in the request is invalid.",
            code="UnrecognizedClientException",
        ),
        "quota": Error(429, "Too many tokens per day, please wait before trying again."),
        "rate_limit": Error(429, "Too many tokens, please wait before trying again."),
        "overloaded": Error(503, "Bedrock is unable to process your request."),
    }

    @property
    def env(self):
        """Everything is explicit, so that botocore reads no file and asks no metadata service."""
        return {
            "AWS_ACCESS_KEY_ID": self.api_key,
            "AWS_SECRET_ACCESS_KEY": "stand-in-secret",
            "AWS_REGION": "us-east-1",
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_ENDPOINT_URL": self.url,
            "AWS_ENDPOINT_URL_BEDROCK_RUNTIME": self.url,
            "AWS_EC2_METADATA_DISABLED": "true",
            "AWS_CONFIG_FILE": os.devnull,
            "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
        }

    @property
    def options(self):
        return {
            "base_url": self.url,
            "region_name": self.env["AWS_REGION"],
            "aws_access_key_id": self.api_key,
            "aws_secret_access_key": self.env["AWS_SECRET_ACCESS_KEY"],
        }

    def _has_key(self, request):
        return f"Credential={self.api_key}/" in request.headers.get("Authorization", "")

    def _call_id(self):
        return new_id("tooluse_", 22)

    def _read(self, request):
        body = _as_anthropic(request)
        request.claude = Conversation(request.path, body, body.get("anthropic_beta", ()))
        request.claude.read_into(request)
        request.streamed = request.path.endswith("-stream")
        request.wants_json = "textFormat" in request.get("outputConfig", {})
        request.caching = '"cachePoint":' in json.dumps(request)

    def _violations(self, request):
        messages = request.claude.body["messages"]
        roles = [message["role"] for message in messages]
        is_claude = "claude" in request.path
        if roles[0] != "user":
            yield "A conversation must start with a user message."
        if any(one == other for one, other in pairwise(roles)):
            yield "A conversation must alternate between user and assistant roles."
        for at, message in enumerate(messages):
            yield from _content_violations(at, message["content"], is_claude)
        if "tool" in request.roles and not request.tools:
            yield (
                "The toolConfig field must be defined when using toolUse and toolResult content "
                "blocks."
            )
        for at, unexpected, missing in unpaired(messages):
            if unexpected:
                yield (
                    f"The number of toolResult blocks at messages.{at}.content exceeds the number "
                    "of toolUse blocks of previous turn."
                )
            yield (
                f"Expected toolResult blocks at messages.{at}.content for the following Ids: "
                + ", ".join(missing)
            )
        for violation in request.claude.violations(request) if is_claude else ():
            yield f"The model returned the following errors: {violation}"

    def _error_body(self, error):
        return {"message": error.message}

    def _error_headers(self, error):
        return {"x-amzn-ErrorType": _exception(error)}

    def _error_frame(self, error):
        name = _exception(error)
        return _message("exception", name[0].lower() + name[1:], self._error_body(error))

    def _frame(self, event):
        [(name, payload)] = event.items()
        return _message("event", name, payload)

    def _response(self, request, reply):
        content = []
        if thinking := request.claude.thinking_block(reply.reasoning):
            signed = {"text": thinking["thinking"], "signature": thinking["signature"]}
            content.append({"reasoningContent": {"reasoningText": signed}})
        if reply.content:
            content.append({"text": reply.content})
        for call in reply.calls:
            use = {"toolUseId": call.id, "name": call.name}
            content.append({"toolUse": {**use, "input": as_object(call.arguments) or {}}})
        fresh = request.tokens - request.cached_tokens
        return {
            "output": {"message": {"role": "assistant", "content": content}},
            "stopReason": reply.finish_reason,
            "metrics": {"latencyMs": 1},
            "usage": {
                "inputTokens": 0 if request.caching else fresh,
                "cacheWriteInputTokens": fresh if request.caching else 0,
                "cacheReadInputTokens": request.cached_tokens,
                "outputTokens": output_tokens(reply),
                "totalTokens": request.tokens + output_tokens(reply),
            },
        }

    def _events(self, request, reply):
        response = self._response(request, reply)
        arguments = (call.arguments for call in reply.calls)
        yield {"messageStart": {"role": "assistant"}}
        for at, block in enumerate(response["output"]["message"]["content"]):
            yield from _block_events(at, block, arguments)
        yield {"messageStop": {"stopReason": reply.finish_reason}}
        yield {"metadata": {"usage": response["usage"], "metrics": response["metrics"]}}


def _as_anthropic(request):
    config = request.get("toolConfig", {})
    [(choice, tool)] = config.get("toolChoice", {"auto": {}}).items()
    return {
        **request.get("additionalModelRequestFields", {}),
        "system": _content(request.get("system", ())),
        "messages": [{**m, "content": _content(m["content"])} for m in request["messages"]],
        "tools": [entry["toolSpec"] for entry in config.get("tools", ()) if "toolSpec" in entry],
        "tool_choice": {"type": choice, **tool},
    }


def _content(parts):
    return [_block(part) for part in parts if "cachePoint" not in part]


def _block(part):
    match part:
        case {"toolUse": {"toolUseId": call_id, "name": name, "input": arguments}}:
            return {"type": "tool_use", "id": call_id, "name": name, "input": arguments}
        case {"toolResult": {"toolUseId": call_id, "content": content}}:
            return {"type": "tool_result", "tool_use_id": call_id, "content": _content(content)}
        case {"reasoningContent": {"reasoningText": {"text": text, **signature}}}:
            return {"type": "thinking", "thinking": text, **signature}
        case {"json": value}:
            return {"type": "text", "text": as_json(value)}
    return {"type": next(iter(part)), **part}


def _content_violations(at, parts, is_claude):
    kinds = {part["type"] for part in parts}
    if not parts:
        yield f"The content field in the Message object at messages.{at} is empty."
    if not is_claude and {"tool_result", "text"} <= kinds:
        yield "Conversation blocks and tool result blocks cannot be provided in the same turn."
    for number, part in enumerate(parts):
        if part["type"] == "text" and not part["text"].strip():
            yield f"The text field in the ContentBlock object at messages.{at}.content is blank."
        if part["type"] == "tool_use" and not re.fullmatch("[a-zA-Z0-9_.:-]{1,64}", part["id"]):
            yield (
                f"1 validation error detected: Value at 'messages.{at + 1}.member.content."
                f"{number + 1}.member.toolUse.toolUseId' failed to satisfy constraint: Member "
                "must satisfy regular expression pattern: [a-zA-Z0-9_.:-]+"
            )


def _block_events(at, block, arguments):
    def delta(**change):
        return {"contentBlockDelta": {"contentBlockIndex": at, "delta": change}}

    if "reasoningContent" in block:
        for key, value in block["reasoningContent"]["reasoningText"].items():
            yield delta(reasoningContent={key: value})
    elif "text" in block:
        yield from (Token(delta(text=piece)) for piece in pieces(block["text"]))
    else:
        start = {"toolUse": {key: block["toolUse"][key] for key in ("toolUseId", "name")}}
        yield {"contentBlockStart": {"contentBlockIndex": at, "start": start}}
        yield from (Token(delta(toolUse={"input": piece})) for piece in pieces(next(arguments)))
    yield {"contentBlockStop": {"contentBlockIndex": at}}


def _exception(error):
    default = "InternalServerException" if error.status >= 500 else "ValidationException"
    return error.code or _EXCEPTIONS.get(error.status, default)


def _message(kind, name, payload):
    """One message of AWS's binary event stream: two lengths, headers and a body, with checksums."""
    fields = {":message-type": kind, f":{kind}-type": name, ":content-type": "application/json"}
    string = 7  # the code for a header whose value is text
    headers = b"".join(
        bytes([len(key)]) + key.encode() + struct.pack(">BH", string, len(value)) + value.encode()
        for key, value in fields.items()
    )
    body = json.dumps(payload).encode()
    lengths = struct.pack(">II", len(headers) + len(body) + 16, len(headers))
    return _with_checksum(_with_checksum(lengths) + headers + body)


def _with_checksum(data):
    return data + struct.pack(">I", zlib.crc32(data))
