"""OpenAI's Responses API, with a model for which the client always chooses it."""

from typing import ClassVar

from tests.providers.vendors.openai import REFUSAL, OpenAI, too_long
from tests.providers.vendors.request import Message, blocks, joined
from tests.providers.vendors.steps import Error
from tests.providers.vendors.vendor import Token, new_id, output_tokens, pieces

_ID_PREFIXES = {"message": "msg", "function_call": "fc", "reasoning": "rs"}


class OpenAIResponses(OpenAI):
    name = "gpt-5.6-sol"
    path = "/responses"
    finish_reasons: ClassVar = {"length": "max_output_tokens"}
    failures: ClassVar = {
        **OpenAI.failures,
        "overflow": Error(
            400,
            "Your input exceeds the context window of this model. Please adjust your input and "
            "try again.",
            code="context_length_exceeded",
        ),
    }

    def __init__(self, *steps, **options):
        super().__init__(*steps, **options)
        self._followers = {}
        """For each reasoning item that was sent, the id of the item that came after it."""

    def _read(self, request):
        self._read_options(request, _output_format(request))
        if instructions := request.get("instructions"):
            request.messages.append(Message("system", instructions))
        items = [item for item in request["input"] if item.get("type") != "reasoning"]
        request.messages += map(_seen, items)

    def _violations(self, request):
        yield from self._option_violations(request, _output_format(request))
        items = request["input"]
        for at, item in enumerate(items):
            prefix = _ID_PREFIXES.get(item.get("type"), "")
            if not item.get("id", prefix).startswith(prefix):
                yield (
                    f"Invalid 'input[{at}].id': '{item['id']}'. Expected an ID that begins with "
                    f"'{prefix}'."
                )
            yield from too_long(f"input[{at}].call_id", item.get("call_id", ""), 64)
            if item.get("type") == "reasoning":
                yield from self._reasoning_violations(at, items)
        ids = {item.get("id"): item for item in items}
        for reasoning, follower in list(self._followers.items()):
            if follower and follower in ids and reasoning not in ids:
                yield (
                    f"Item '{follower}' of type '{ids[follower]['type']}' was provided without "
                    f"its required 'reasoning' item: '{reasoning}'."
                )
        calls, results = (
            {item["call_id"] for item in items if item.get("type") == kind}
            for kind in ("function_call", "function_call_output")
        )
        for call_id in results - calls:
            yield f"No tool call found for function call output with call_id {call_id}."
        for call_id in calls - results:
            yield f"No tool output found for function call {call_id}."

    def _reasoning_violations(self, at, items):
        item = items[at]
        following = items[at + 1] if at + 1 < len(items) else {}
        if "summary" not in item:
            yield f"Missing required parameter: 'input[{at}].summary'."
        if "id" not in item or item.get("encrypted_content"):
            return
        if item["id"] not in self._followers:
            yield Error(404, f"Item with id '{item['id']}' not found.")
        elif following.get("id", "") != self._followers[item["id"]]:
            yield (
                f"Item '{item['id']}' of type 'reasoning' was provided without its required "
                "following item."
            )

    def _output(self, request, reply):
        items = []
        if reply.content or reply.finish_reason == "refusal":
            text = {"type": "output_text", "text": reply.content, "annotations": []}
            part = text if reply.content else {"type": "refusal", "refusal": REFUSAL}
            items.append(_item("message", role="assistant", content=[part], status="completed"))
        for call in reply.calls:
            fields = {"call_id": call.id, "name": call.name, "arguments": call.arguments}
            items.append(_item("function_call", **fields, status="completed"))
        if not reply.reasoning:
            return items
        reasoning = _item("reasoning", summary=[])
        if (request.get("reasoning") or {}).get("summary"):
            reasoning["summary"] = [{"type": "summary_text", "text": reply.reasoning}]
        if "reasoning.encrypted_content" in (request.get("include") or ()):
            reasoning["encrypted_content"] = new_id("gAAAAA")
        if request.get("store") is not False:
            self._followers[reasoning["id"]] = items[0]["id"] if items else None
        return [reasoning, *items]

    def _response(self, request, reply):
        finished = reply.finish_reason in ("stop", "tool_calls", "refusal")
        return {
            "id": new_id("resp_"),
            "object": "response",
            "created_at": 0,
            "model": request["model"],
            "status": "completed" if finished else "incomplete",
            "incomplete_details": None if finished else {"reason": reply.finish_reason},
            "output": self._output(request, reply),
            "text": request.get("text"),
            "usage": {
                "input_tokens": request.tokens,
                "input_tokens_details": {"cached_tokens": request.cached_tokens},
                "output_tokens": output_tokens(reply),
                "output_tokens_details": {"reasoning_tokens": 0},
                "total_tokens": request.tokens + output_tokens(reply),
            },
        }

    def _events(self, request, reply):
        response = self._response(request, reply)
        empty = {"status": "in_progress", "incomplete_details": None, "output": [], "usage": None}
        yield {"type": "response.created", "response": {**response, **empty}}
        for at, item in enumerate(response["output"]):
            yield from _item_events(at, item)
        yield {"type": f"response.{response['status']}", "response": response}

    def _error_frame(self, error):
        return self._frame({"type": "error", **self._error_body(error)})


def _output_format(request):
    return (request.get("text") or {}).get("format") or {}


def _item(kind, **fields):
    return {"type": kind, "id": new_id(f"{_ID_PREFIXES[kind]}_"), **fields}


def _seen(item):
    if item.get("type") == "function_call":
        return Message("assistant", calls=((item["name"], item["arguments"]),))
    role = item.get("role", "tool").replace("developer", "system")
    parts = blocks(item["output" if role == "tool" else "content"])
    return Message(role, joined(parts), images=sum(p["type"] == "input_image" for p in parts))


def _item_events(at, item):
    def event(kind, **fields):
        return {"type": f"response.{kind}", "output_index": at, "item_id": item["id"], **fields}

    grows = {"message": "content", "function_call": "arguments", "reasoning": "summary"}
    field = grows[item["type"]]
    yield event("output_item.added", item={**item, field: item[field][:0]})
    for part in item.get("summary", ()):
        yield event("reasoning_summary_part.added", summary_index=0, part={**part, "text": ""})
        yield event("reasoning_summary_text.delta", summary_index=0, delta=part["text"])
    for part in item.get("content", ()):
        kind, key = part["type"], "text" if "text" in part else "refusal"
        yield event("content_part.added", content_index=0, part={**part, key: ""})
        for piece in pieces(part[key]):
            yield Token(event(f"{kind}.delta", content_index=0, delta=piece))
        yield event(f"{kind}.done", content_index=0, **{key: part[key]})
    for piece in pieces(item.get("arguments", "")):
        yield Token(event("function_call_arguments.delta", delta=piece))
    yield event("output_item.done", item=item)
