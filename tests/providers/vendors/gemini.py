"""Google's Gemini API: generateContent and streamGenerateContent, for Gemini 3."""

import base64
from typing import ClassVar

from tests.providers.vendors.request import Message, as_json, joined
from tests.providers.vendors.steps import Error
from tests.providers.vendors.vendor import Token, Vendor, as_object, output_tokens, pieces

_SIGNATURE = base64.b64encode(b"signed by Gemini..").decode()
_PLACEHOLDER = "skip_thought_signature_validator"
_ACCEPTED = (_SIGNATURE, _PLACEHOLDER, base64.b64encode(_PLACEHOLDER.encode()).decode())
_QUOTA = "You exceeded your current quota, please check your plan and billing details."
_STATUSES = {
    401: "UNAUTHENTICATED",
    403: "PERMISSION_DENIED",
    404: "NOT_FOUND",
    429: "RESOURCE_EXHAUSTED",
    500: "INTERNAL",
    503: "UNAVAILABLE",
    504: "DEADLINE_EXCEEDED",
}


class Gemini(Vendor):
    provider = "google_genai"
    name = "gemini-3.8-flash"
    path = "enerateContent"  # The stream's path has a capital G.
    has_filler = False
    unset = ("GEMINI_API_KEY", "GOOGLE_GENAI_USE_VERTEXAI")
    finish_reasons: ClassVar = {
        "stop": "STOP",
        "tool_calls": "STOP",
        "length": "MAX_TOKENS",
        "content_filter": "SAFETY",
    }
    failures: ClassVar = {
        "overflow": Error(
            400,
            "The input token count ({tokens}) exceeds the maximum number of tokens allowed "
            "({limit}).",
        ),
        "bad_key": Error(
            400, "API key not valid. Please pass a valid API key.", code="API_KEY_INVALID"
        ),
        "quota": Error(429, _QUOTA, code="GenerateRequestsPerDayPerProjectPerModel-FreeTier"),
        "rate_limit": Error(
            429, _QUOTA, code="GenerateRequestsPerMinutePerProjectPerModel-FreeTier"
        ),
        "overloaded": Error(503, "The model is overloaded. Please try again later."),
    }

    @property
    def env(self):
        return {"GOOGLE_API_KEY": self.api_key, "GOOGLE_GEMINI_BASE_URL": self.url}

    def _has_key(self, request):
        return request.headers.get("X-Goog-Api-Key") == self.api_key

    def _read(self, request):
        if system := request.get("systemInstruction"):
            request.messages.append(Message("system", joined(system["parts"])))
        for content in request["contents"]:
            request.messages += _seen(content)
        for tool in request.get("tools", ()):
            request.tools |= {one["name"]: one for one in tool.get("functionDeclarations", ())}
        calling = request.get("toolConfig", {}).get("functionCallingConfig", {})
        request.tool_choice = calling.get("mode", "AUTO").lower()
        if (
            request.tool_choice == "any"
            and len(names := calling.get("allowedFunctionNames", ())) == 1
        ):
            request.forced_tool = names[0]
        config = request.get("generationConfig", {})
        request.wants_json = config.get("responseMimeType") == "application/json"
        request.streamed = "streamGenerateContent" in request.path
        request.caching = "cachedContent" in request

    def _violations(self, request):
        contents = request["contents"]
        if contents[-1]["role"] == "model":
            yield "Requests ending with a model turn are not supported."
        asked = max(
            (
                at
                for at, content in enumerate(contents)
                if content["role"] == "user" and not _having("functionResponse", content)
            ),
            default=-1,
        )
        waiting = []
        for at, content in enumerate(contents):
            calls, results = _having("functionCall", content), _having("functionResponse", content)
            if not content.get("parts"):
                yield f"* GenerateContentRequest.contents[{at}].parts: must not be empty."
            if results and not waiting:
                yield (
                    "Please ensure that function response turn comes immediately after a function "
                    "call turn."
                )
            if len(results) != len(waiting):
                yield (
                    "Please ensure that the number of function response parts is equal to the "
                    "number of function call parts of the function call turn."
                )
            if calls and (not at or contents[at - 1]["role"] != "user"):
                yield (
                    "Please ensure that function call turn comes immediately after a user turn or "
                    "after a function response turn."
                )
            if calls and at > asked and "thoughtSignature" not in calls[0]:
                yield "Function call is missing a thought_signature in functionCall parts."
            for part in _having("thoughtSignature", content):
                if part["thoughtSignature"] not in _ACCEPTED:
                    yield "Corrupted thought signature."
            waiting = calls

    def _error_body(self, error):
        details = {}
        if error.code and error.status == 429:
            details["QuotaFailure"] = {"violations": [{"quotaId": error.code}]}
        elif error.code:
            details["ErrorInfo"] = {"reason": error.code}
        if error.retry_after is not None:
            details["RetryInfo"] = {"retryDelay": f"{error.retry_after}s"}
        body = {
            "code": error.status,
            "message": error.message,
            "status": _STATUSES.get(error.status, "INVALID_ARGUMENT"),
            "details": [
                {"@type": f"type.googleapis.com/google.rpc.{kind}", **fields}
                for kind, fields in details.items()
            ],
        }
        return {"error": body}

    def _error_headers(self, error):
        return {}

    def _response(self, request, reply):
        parts, finish = _output(request, reply)
        return self._chunk(request, reply, parts, finish)

    def _events(self, request, reply):
        """Text comes in pieces and a call comes whole. A text's signature comes last."""
        parts, finish = _output(request, reply)
        last = {"text": ""}
        for part in parts:
            if part.get("thought"):
                yield self._chunk(request, reply, [part])
            elif "functionCall" in part:
                yield Token(self._chunk(request, reply, [part]))
            else:
                last = {**part, "text": ""}
                for piece in pieces(part["text"]):
                    yield Token(self._chunk(request, reply, [{"text": piece}]))
        yield self._chunk(request, reply, [last], finish)

    def _chunk(self, request, reply, parts, finish=None):
        output = output_tokens(reply) if finish else 0
        usage = {
            "promptTokenCount": request.tokens,
            "cachedContentTokenCount": request.cached_tokens,
            "candidatesTokenCount": output,
            "totalTokenCount": request.tokens + output,
        }
        chunk = {"usageMetadata": usage, "modelVersion": self.name}
        if finish == "refusal":
            return {**chunk, "promptFeedback": {"blockReason": "PROHIBITED_CONTENT"}}
        candidate = {"index": 0, "content": {"role": "model", "parts": parts}}
        ending = {"finishReason": finish} if finish else {}
        return {**chunk, "candidates": [{**candidate, **ending}]}


def _having(key, content):
    return [part for part in content.get("parts", ()) if key in part]


def _seen(content):
    parts = content.get("parts", ())
    for part in _having("functionResponse", content):
        response = part["functionResponse"]["response"]
        output = response.get("output", response)
        yield Message("tool", output if isinstance(output, str) else as_json(output))
    if others := [part for part in parts if "functionResponse" not in part]:
        calls = [part["functionCall"] for part in _having("functionCall", content)]
        yield Message(
            "assistant" if content["role"] == "model" else "user",
            joined([part for part in others if not part.get("thought")]),
            calls=tuple((call["name"], as_json(call.get("args", {}))) for call in calls),
            images=len(_having("inlineData", content)),
            reasoning=joined([part for part in others if part.get("thought")]),
        )


def _output(request, reply):
    """The parts of a reply, and its finish reason. The first call is signed, or else the text."""
    text = [{"text": reply.content}] if reply.content else []
    calls = [
        {"functionCall": {"name": call.name, "args": arguments}}
        for call in reply.calls
        if (arguments := as_object(call.arguments)) is not None
    ]
    for part in (calls or text)[:1]:
        part["thoughtSignature"] = _SIGNATURE
    config = request.get("generationConfig", {}).get("thinkingConfig", {})
    shown = reply.reasoning and (config.get("includeThoughts") or config.get("include_thoughts"))
    thoughts = [{"text": reply.reasoning, "thought": True}] if shown else []
    botched = len(calls) < len(reply.calls) and reply.finish_reason == "STOP"
    return [*thoughts, *text, *calls], "MALFORMED_FUNCTION_CALL" if botched else reply.finish_reason
