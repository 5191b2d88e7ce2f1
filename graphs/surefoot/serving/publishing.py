"""Published assistants: what a user who is not an admin may do, once there are admins.

Such a user may send their own messages to a published assistant, choose the settings that it leaves
open, and answer its interrupts. `auth.py` refuses other requests with `check_run`. But no rule sees
a cron fire on Aegra, or what `update_state` writes on LangGraph's server, and that server mixes a
thread's earlier settings into each run. So the graph has a gate too, `PublishedOnly`, which takes
the settings from the stored assistant, whatever the run came with.
"""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

from langchain_core.messages import HumanMessage, convert_to_messages
from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.types import Command

from surefoot.environment import read_environment
from surefoot.internals import servers
from surefoot.internals.servers import Record
from surefoot.loop.guard import Compiled, Gate, Start

OPEN_BY_DEFAULT = ("timezone",)

# The servers and their clients keep these beside the settings.
_SERVERS_KEYS = ("thread_id", "run_id", "assistant_id", "graph_id", "cron_id")
_SERVERS_PREFIXES = ("__", "langgraph_", "langsmith-", "checkpoint_")
# Other blocks, such as Anthropic's `tool_result`, speak for a tool or for the model.
_USERS_BLOCKS = (
    *("text", "text-plain", "image", "image_url", "audio", "input_audio", "video", "media"),
    *("file", "document", "input_text", "input_image", "input_file"),
)
# A checkpoint's metadata says under which assistant its turn began.
_ASSISTANT = "surefoot_assistant"

_UNPUBLISHED = "Only a published assistant can be run."


class NotAllowed(ValueError):
    """The servers pass on the text of a `ValueError`."""


def is_published(assistant: Record | None, admins: Sequence[str]) -> bool:
    """Before there were admins, anyone could write `published`, so the owner counts too."""
    metadata = (assistant and assistant["metadata"]) or {}
    return metadata.get("published") is True and metadata.get("owner") in admins


def check_metadata(metadata: Record) -> None:
    if not isinstance(metadata.get("published", False), bool):
        raise NotAllowed("metadata.published must be true or false.")
    names = metadata.get("open_settings") or []
    if not (isinstance(names, list) and all(isinstance(name, str) for name in names)):
        raise NotAllowed("metadata.open_settings must be a list of the names of settings.")


def check_run(published: Record | None, settings: Sequence[Record], run: Record) -> None:
    """Refuse a user's request for a run. `published` is its assistant, if that is published."""
    fixed, opened = (_settings_of(published), _open(published)) if published else ({}, None)
    changed = {
        name
        for given in settings
        for name, value in given.items()
        if name not in (OPEN_BY_DEFAULT if opened is None else opened)
        and (name.startswith("__pregel") or not _is_servers(name))
        and value != fixed.get(name)
    }
    problems = [f"Only an admin can set {', '.join(sorted(changed))}."] if changed else []
    if changed and opened is not None:
        problems.append(f"This assistant leaves open: {', '.join(opened) or 'nothing'}.")
    if not published:
        problems.append(_UNPUBLISHED)
    if problems:
        raise NotAllowed(" ".join(problems))
    _check_command(run.get("command") or {})
    if isinstance(run.get("input"), Mapping):
        _own_messages(run["input"].get("messages"))


class PublishedOnly(Gate):
    async def admit(self, start: Start, graph: Compiled) -> Start:
        configurable = start.config.get("configurable") or {}
        user = getattr(configurable.get("langgraph_auth_user"), "identity", None)
        is_nested = callable(configurable.get("__pregel_read"))  # the deployment's code calls it
        if user is None or "run_id" not in configurable or is_nested:
            return start
        if not (admins := read_environment().surefoot_admins):
            return start

        saver = configurable.get("__pregel_checkpointer", graph.checkpointer)
        begins_turn = not (start.input is None or isinstance(start.input, Command))
        assistant = named = await servers.assistant_of_run(configurable)
        if not begins_turn:  # the settings of another assistant must not be mixed into this turn
            turn = await _checkpoint_metadata(saver, start.config)
            assistant = await servers.stored_assistant(turn.get(_ASSISTANT))

        if user not in admins:
            if not (assistant and is_published(assistant, admins)):
                hint = "" if begins_turn else " This turn was not begun on one: send a new message."
                raise NotAllowed(_UNPUBLISHED + hint)
            if not named or named["graph_id"] != assistant["graph_id"]:  # it has other tools
                raise NotAllowed(f"This turn can only go on in the graph {assistant['graph_id']}.")
            start = _as_published(start, assistant, user, graph.builder.channels)
            if begins_turn and isinstance(saver, BaseCheckpointSaver):
                await _refuse_replacements(start, graph)
        if not assistant:
            return start
        marks = {_ASSISTANT: str(assistant["assistant_id"])}
        metadata = {**(start.config.get("metadata") or {}), **marks}
        return start._replace(config={**start.config, "metadata": metadata})

    def check_update(self, config: RunnableConfig) -> None:
        user = servers.user_of_update(config.get("configurable") or {})
        admins = () if user is None else read_environment().surefoot_admins
        if admins and user not in admins:
            raise servers.forbidden("Only an admin can use update_state. Send a message instead.")


async def _checkpoint_metadata(saver: object, config: RunnableConfig) -> Record:
    """Of the checkpoint that a run goes on from."""
    if not isinstance(saver, BaseCheckpointSaver):
        return {}
    place = {"checkpoint_ns": "", **config["configurable"]}
    saved = await saver.aget_tuple({"configurable": place})
    return saved.metadata if saved else {}


async def _refuse_replacements(start: Start, graph: Compiled) -> None:
    """A message takes the place of one with its id, such as the result of a refund."""
    if not (ids := {message.id for message in start.input["messages"]} - {None}):
        return
    place = {**start.config["configurable"], "checkpoint_ns": ""}
    thread = (await graph.aget_state({"configurable": place})).values.get("messages", ())
    if any(message.id in ids and message.type != "human" for message in thread):
        raise NotAllowed("Only an admin can replace messages that are not the user's own.")


def _as_published(start: Start, assistant: Record, user: str, keys: Collection[str]) -> Start:
    """The run with the assistant's settings, and nothing else but the open ones and messages."""
    configurable = start.config["configurable"]
    given = {**configurable, **(start.context or {})}
    settings = _settings_of(assistant) | {n: given[n] for n in _open(assistant) if n in given}
    kept = {name: value for name, value in configurable.items() if _is_servers(name)}
    kept["assistant_id"] = str(assistant["assistant_id"])
    config: RunnableConfig = {**start.config, "configurable": {"user_id": user, **settings, **kept}}
    return Start(_own_input(start.input, keys), config, settings)


def _own_input(given: Any, keys: Collection[str]) -> Any:
    if isinstance(given, Command):
        _check_command({"update": given.update, "goto": given.goto})
    if given is None or isinstance(given, Command):
        return given
    if not isinstance(given, Mapping):
        raise NotAllowed('The input must be {"messages": […]}.')
    if others := sorted(given.keys() & set(keys) - {"messages"}):
        raise NotAllowed(f"Only an admin can set {', '.join(others)}.")
    return {"messages": _own_messages(given.get("messages"))}


def _check_command(command: Record) -> None:
    if used := [f"command.{part}" for part in ("update", "goto") if command.get(part)]:
        raise NotAllowed(f"Only an admin can use {' or '.join(used)}. A command may only resume.")


def _own_messages(given: Any) -> list[HumanMessage]:
    """Each keeps its content and id alone, since the loop trusts what a message's metadata says."""
    try:
        messages = convert_to_messages(given if isinstance(given, list) else [given] * bool(given))
    except (ValueError, TypeError, KeyError, NotImplementedError):
        raise NotAllowed("messages must be a list of the user's own messages.") from None
    for message in messages:
        if message.type != "human":
            raise NotAllowed(f"Only an admin can send messages of the type {message.type}.")
        for block in message.content if isinstance(message.content, list) else ():
            if isinstance(block, dict) and (kind := block.get("type")) not in _USERS_BLOCKS:
                raise NotAllowed(f"Only an admin can send messages with a block of type {kind}.")
    return [HumanMessage(message.content, id=message.id) for message in messages]


def _settings_of(assistant: Record) -> dict[str, Any]:
    configurable = (assistant["config"] or {}).get("configurable") or {}
    return {**configurable, **(assistant["context"] or {})}


def _open(assistant: Record) -> Sequence[str]:
    names = assistant["metadata"].get("open_settings")
    return names if isinstance(names, list) else OPEN_BY_DEFAULT


def _is_servers(name: str) -> bool:
    return name in _SERVERS_KEYS or name.startswith(_SERVERS_PREFIXES)
