"""What Claude checks and writes, at Anthropic and on Bedrock, in the shape of Anthropic's API."""

import base64
import hashlib
import json
import re
from itertools import groupby

from tests.providers.vendors.request import Message, as_json, blocks, joined

_BINDING_BETA = "thinking-binding-controls-2026-08-01"
_BINDS_THINKING = re.compile(r"(opus|sonnet|haiku)-5-5|(fable|mythos)-5-[12]")
_REFUSES_FORCED_TOOLS = re.compile(r"(opus|sonnet)-5-[56]|fable-5-[12]|mythos-5-2")
_TAKES_LATER_SYSTEM = re.compile(r"opus-4-8|claude-[a-z]+-5")
_TAKES_PREFILL = re.compile(r"-4-[15]")
_THINKING = ("thinking", "redacted_thinking")
_TYPES = ("text", "image", "document", "search_result", "tool_use", "tool_result", *_THINKING)


class Conversation:
    """One request to Claude, which `body` gives as Anthropic's API would receive it."""

    def __init__(self, model, body, betas):
        self.model = model
        self.body = body
        self.has_beta = _BINDING_BETA in betas
        self.thinking = body.get("thinking") or {}
        self.binds = bool(_BINDS_THINKING.search(model))
        self.blocks = [("system", "system", block) for block in blocks(body.get("system"))] + [
            (f"messages.{at}.content.{number}", message["role"], block)
            for at, message in enumerate(body["messages"])
            for number, block in enumerate(blocks(message["content"]))
        ]
        self._check_binding()

    def _check_binding(self):
        """Find the thinking blocks whose prefix has changed, or that follow a gap in thinking.

        A signature records a digest of all before it, and the signature of the thinking before it.
        """
        tools = sorted(self.body.get("tools") or (), key=lambda tool: tool["name"])
        self.prefix, self.last_thinking, self.unbound = _digest(tools), None, []
        for place, role, block in self.blocks:
            if block["type"] not in _THINKING:
                self.prefix = _digest([self.prefix, role, block])
            elif self.binds and (signed := _signed(block)) and signed["prefix"]:
                in_chain = self.last_thinking in (None, signed["after"])
                if signed["prefix"] == self.prefix and in_chain:
                    self.last_thinking = _digest(block["signature"])
                else:
                    self.unbound.append(place)

    def read_into(self, request):
        kept = [(role, block) for place, role, block in self.blocks if place not in self.unbound]
        for role, group in groupby(kept, key=_role):
            parts = [block for _, block in group]
            if role == "tool":
                request.messages += [_seen(role, blocks(part.get("content"))) for part in parts]
            else:
                request.messages.append(_seen(role, parts))
        request.tools = {tool["name"]: _plain(tool) for tool in self.body.get("tools") or ()}
        choice = self.body.get("tool_choice") or {"type": "auto"}
        request.forced_tool = choice.get("name")
        request.tool_choice = "any" if request.forced_tool else choice["type"]

    def violations(self, request):
        yield from self._block_violations()
        yield from self._order_violations()
        if request.tool_choice == "any" and _REFUSES_FORCED_TOOLS.search(self.model):
            yield 'tool_choice: type "tool" and "any" are not supported for this model.'
        if request.tool_choice == "any" and self.thinking.get("type") == "enabled":
            yield "Thinking may not be enabled when tool_choice forces tool use."
        if request.forced_tool not in (None, *request.tools):
            yield f"Tool '{request.forced_tool}' not found in provided tools"
        binding = self.thinking.get("block_binding")
        if binding is not None and not self.has_beta:
            yield "thinking.adaptive.block_binding: Extra inputs are not permitted"
        if self.unbound and (binding or {}).get("prefix_mismatch_behavior") != "drop_block":
            yield (
                f"{self.unbound[0]}: Invalid `signature` in `thinking` block. The block is bound "
                "to a different conversation. Remove the block, or set "
                '`thinking.block_binding.prefix_mismatch_behavior` to "drop_block".'
            )

    def _block_violations(self):
        call_ids = set()
        for place, _, block in self.blocks:
            match block["type"]:
                case kind if kind not in _TYPES:
                    yield (
                        f"{place}: Input tag '{kind}' found using 'type' does not match any of "
                        f"the expected tags: {', '.join(map(repr, _TYPES))}"
                    )
                case "text" if not block["text"].strip():
                    yield "messages: text content blocks must contain non-whitespace text"
                case "thinking" if "signature" not in block:
                    yield f"{place}.thinking.signature: Field required"
                case "thinking" if _signed(block).get("text") != _digest(block["thinking"]):
                    yield f"{place}: Invalid `signature` in `thinking` block"
                case "tool_use" if not re.fullmatch("[a-zA-Z0-9_-]+", block["id"] or ""):
                    yield f"{place}.tool_use.id: String should match pattern '^[a-zA-Z0-9_-]+$'"
                case "tool_use" if block["id"] in call_ids:
                    yield f"{place}: `tool_use` ids must be unique"
                case "tool_use":
                    call_ids.add(block["id"])

    def _order_violations(self):
        messages = self.body["messages"]
        roles = [message["role"] for message in messages]
        if not messages:
            yield "messages: at least one message is required"
        if roles[-1] == "assistant" and not _TAKES_PREFILL.search(self.model):
            yield (
                "This model does not support assistant message prefill. The conversation must end "
                "with a user message."
            )
        for at, role in enumerate(roles):
            if role != "system":
                continue
            if not _TAKES_LATER_SYSTEM.search(self.model):
                yield 'messages: Unexpected role "system".'
            if not at or roles[at - 1] == "assistant":
                yield f"messages.{at}: role 'system' must follow a 'user' message"
            if roles[at + 1 : at + 2] == ["user"]:
                yield (
                    f"messages.{at}: role 'system' must precede an 'assistant' message or end the "
                    "array"
                )

    def thinking_block(self, text):
        """A signed block for the reply, or `None` if the model does not think in this request."""
        default = "adaptive" if self.binds else "disabled"
        if not text or self.thinking.get("type", default) == "disabled":
            return None
        text = "" if self.thinking.get("display") == "omitted" else text
        signed = {
            "text": _digest(text),
            "prefix": self.prefix if self.binds else None,
            "after": self.last_thinking,
        }
        signature = base64.b64encode(json.dumps(signed).encode()).decode()
        return {"type": "thinking", "thinking": text, "signature": signature}


def unpaired(messages):
    """Yield the index of each turn with results that lack a call, or calls that lack a result.

    Each comes with the ids of both kinds. Results count only at the start of a turn.
    """
    waiting = []
    for at, message in enumerate([*messages, {"content": []}]):
        parts = blocks(message["content"])
        results = [part["tool_use_id"] for part in parts if part["type"] == "tool_result"]
        leading = [part.get("tool_use_id") for part in parts[: len(results)]]
        unexpected = [result for result in results if result not in waiting]
        missing = [call for call in waiting if call not in leading]
        if unexpected or missing:
            yield at, unexpected, missing
        waiting = [part["id"] for part in parts if part["type"] == "tool_use"]


def _role(role_and_block):
    role, block = role_and_block
    return "tool" if block["type"] == "tool_result" else role


def _seen(role, parts):
    return Message(
        role,
        joined(parts),
        calls=tuple((p["name"], as_json(p["input"])) for p in parts if p["type"] == "tool_use"),
        images=sum(part["type"] == "image" for part in parts),
        reasoning=joined(parts, "thinking"),
    )


def _plain(value):
    """The value without cache markers, which are no part of the prefix."""
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items() if key != "cache_control"}
    return [_plain(item) for item in value] if isinstance(value, list) else value


def _digest(value):
    return hashlib.sha256(json.dumps(_plain(value), sort_keys=True).encode()).hexdigest()[:12]


def _signed(block):
    """What the block's signature records, which is nothing if Claude did not write it."""
    try:
        return dict(json.loads(base64.b64decode(block["signature"])))
    except (KeyError, TypeError, ValueError):
        return {}
