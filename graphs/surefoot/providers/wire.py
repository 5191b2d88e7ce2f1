"""A repaired conversation, rewritten as one provider's profile asks. The thread is not changed.

Each step treats a message the same way in every request, so that the cached prefix holds.
"""

import re
from collections.abc import Sequence
from hashlib import sha256
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, SystemMessage, ToolMessage

from surefoot.common.text import plain_text, reasoning_text
from surefoot.providers.profile import Profile
from surefoot.reliability.budget import prompt_length
from surefoot.reliability.history import describe_call
from surefoot.reliability.replies import NO_ANSWER

WRITTEN_BY = "surefoot_model"
"""In a reply's `response_metadata`: the profile and the model that wrote it."""

_NOTE = "[A note from the system, not from the user or a tool]\n{}"
_RECORD = "[A record of your tool calls, not from the user]"
_GO_ON = "(Go on.)"
_REASONING = "reasoning_content"
_NOT_IN_A_NAME = re.compile(r"[\s<|\\/>]")  # OpenAI refuses these in the name of a message


def for_provider(
    messages: list[BaseMessage], note: str, profile: Profile, author: str, *, has_tools: bool
) -> list[BaseMessage]:
    """`note` goes last. `author` is how the model that is being asked signs its replies."""
    messages = _portable(messages, profile, author)
    if profile.as_transcript or (profile.needs_tools and not has_tools):
        messages = _calls_as_text(messages)
    if profile.notes != "system":
        messages = _alternating(messages, keep_prompt=not profile.as_transcript)
    if profile.result_images == "moved":
        messages = _images_moved(messages)
    if profile.reasoning == "always":
        messages = [_with_some_reasoning(m) if m.type == "ai" else m for m in messages]

    if profile.notes == "system":
        return [*messages, SystemMessage(note)] if note else messages
    last = messages[-1].type if messages else "ai"
    if note and (last == "human" or (last == "tool" and profile.notes == "joined")):
        return [*messages[:-1], _joined(messages[-1], _NOTE.format(note))]
    # Claude and Gemini want the user to have the last word. Other models go on from their own.
    if (
        note
        or last == "system"
        or (last == "ai" and (profile.notes == "user" or profile.only_basics))
    ):
        return [*messages, HumanMessage(_NOTE.format(note) if note else _GO_ON)]
    return messages


def _portable(messages: list[BaseMessage], profile: Profile, author: str) -> list[BaseMessage]:
    """Without what only the model that wrote a reply can read, and with ids that this one takes."""
    new_ids: dict[str | None, str] = {}
    portable = []
    for message in messages:
        if message.type == "ai":
            message = _reply(message, profile, author, new_ids)
        elif new_ids and (new_id := new_ids.get(getattr(message, "tool_call_id", ""))):
            message = message.model_copy(update={"tool_call_id": new_id})
        if message.type != "tool" and message.name:
            name = None if profile.only_basics else _NOT_IN_A_NAME.sub("_", message.name)
            message = message if name == message.name else message.model_copy(update={"name": name})
        portable.append(message)
    return portable


def _reply(reply: Any, profile: Profile, author: str, new_ids: dict[str | None, str]) -> Any:
    metadata = reply.response_metadata
    if WRITTEN_BY in metadata:
        own = metadata[WRITTEN_BY] == author
    else:  # it is from the caller, or from an agent that does not sign
        own = metadata.get("model_provider", "") == profile.origin
    if own and profile.verbatim(reply):
        return reply

    for call in reply.tool_calls if profile.only_basics or not own else ():
        if not profile.call_id.fullmatch(call["id"]):
            new_ids[call["id"]] = sha256(call["id"].encode()).hexdigest()[:9]
    renamed = any(call["id"] in new_ids for call in reply.tool_calls)
    keeps_reasoning = profile.reasoning == "any" or (own and profile.reasoning != "none")
    reasoning = reasoning_text(reply) if keeps_reasoning else ""
    extras = {_REASONING: reasoning} if reasoning else {}
    has_extras = {key: value for key, value in reply.additional_kwargs.items() if value} != extras
    if isinstance(reply.content, str) and not renamed and not has_extras:
        return reply
    return AIMessage(
        reply.text or ("" if reply.tool_calls else plain_text(reply.content)),
        tool_calls=[{**c, "id": new_ids.get(c["id"], c["id"])} for c in reply.tool_calls],
        additional_kwargs=extras,
        id=reply.id,
        name=reply.name,
    )


def _with_some_reasoning(reply: BaseMessage) -> BaseMessage:
    extras = {_REASONING: reply.additional_kwargs.get(_REASONING) or "(Not recorded.)"}
    return reply.model_copy(update={"additional_kwargs": extras})


def _calls_as_text(messages: Sequence[BaseMessage]) -> list[BaseMessage]:
    """The record is in the user's role, because a model imitates what it takes for its own."""
    retold: list[BaseMessage] = []
    calls = {}
    for message in messages:
        if isinstance(message, AIMessage) and message.tool_calls:
            calls = {call["id"]: call for call in message.tool_calls}
            said = f"\nYou said: {message.text}" if message.text.strip() else ""
            retold.append(HumanMessage(_RECORD + said))
        elif isinstance(message, ToolMessage) and (call := calls.get(message.tool_call_id)):
            result = plain_text(message.content)
            retold[-1] = _joined(retold[-1], f"You used {describe_call(call)} and got: {result}")
        else:
            retold.append(message)
    return retold


def _alternating(messages: list[BaseMessage], *, keep_prompt: bool) -> list[BaseMessage]:
    """One system message, then users and answers by turns. Calls and results do not count."""
    prompt = messages[: prompt_length(messages)] if keep_prompt else []
    turns: list[BaseMessage] = []
    for message in messages[len(prompt) :]:
        kind, before = message.type, turns[-1].type if turns else None
        if kind == "system":
            kind, message = "human", HumanMessage(_NOTE.format(plain_text(message.content)))
        elif (
            kind != "ai"
            and isinstance(text := message.content, str)
            and (not text or text.isspace())
        ):
            message = message.model_copy(update={"content": "(empty)"})

        if kind == before == "human":
            message = _joined(turns.pop(), message.content)
        elif kind == "human" and before == "tool":
            turns.append(AIMessage(NO_ANSWER))
        elif kind == "ai" and before in ("ai", None):
            turns.append(HumanMessage(_GO_ON))
        turns.append(message)
    while len(prompt) > 1:
        prompt[:2] = [_joined(prompt[0], prompt[1].content)]
    return [*prompt, *turns]


def _images_moved(messages: Sequence[BaseMessage]) -> list[BaseMessage]:
    """OpenAI's chat protocol takes only text from a tool, so its images follow the results."""
    moved: list[BaseMessage] = []
    images: list[Any] = []
    for at, message in enumerate(messages):
        if message.type == "tool" and isinstance(message.content, list):
            blocks: list[Any] = []
            for block in message.content:
                is_image = isinstance(block, dict) and block.get("type") in ("image", "image_url")
                images += [block] * is_image
                blocks.append("[an image, which follows the results]" if is_image else block)
            message = message.model_copy(update={"content": plain_text(blocks)})
        moved.append(message)
        if images and not (at + 1 < len(messages) and messages[at + 1].type == "tool"):
            label = _NOTE.format("These are the images from the tool results above.")
            moved.append(HumanMessage([*_blocks(label), *images]))
            images = []
    return moved


def _joined(message: BaseMessage, more: str | list[Any]) -> BaseMessage:
    content = message.content
    if isinstance(content, str) and isinstance(more, str):
        return message.model_copy(update={"content": f"{content}\n\n{more}"})
    return message.model_copy(update={"content": [*_blocks(content), *_blocks(more)]})


def _blocks(content: str | list[Any]) -> list[Any]:
    return [{"type": "text", "text": content}] if isinstance(content, str) else content
