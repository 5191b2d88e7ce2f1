"""The settings and the tools under which a recorded turn can run with no deployment."""

from collections import Counter
from collections.abc import Iterator, Mapping
from copy import deepcopy
from typing import Any

from surefoot.cli.graphs import DEFAULT_GRAPH, GRAPH_NAMES, settings_of
from surefoot.cli.trace.as_test.recording import Recording
from surefoot.loop.state import REPLIES
from surefoot.reliability.history import calls_of, describe_call
from surefoot.serving.graph import SETTINGS
from surefoot.testing.replay import Raises
from surefoot.tools.names import RESERVED, SEPARATOR, refers_to
from surefoot.tools.registry import Registry

_SCRIPTED = ("deepseek:deepseek-flash", "deepseek:deepseek-v4-pro")
_OURS = [*Registry({}, {}).names, *RESERVED]


def settings_for(recording: Recording, graph: str) -> dict[str, Any]:
    """The turn's settings, and those of the deployment's rules that the turn shows."""
    values, notes = recording.turn.values, recording.notes
    known = settings_of(graph if graph in GRAPH_NAMES else DEFAULT_GRAPH).model_fields
    settings = {k: v for k, v in deepcopy(values.get(SETTINGS) or {}).items() if k in known}
    called = list(dict.fromkeys(result.name or "" for result in recording.results))
    called += [
        c["name"] for m in recording.replies for c in m.tool_calls if c["name"] not in called
    ]
    if graph not in GRAPH_NAMES:
        settings["tools"] = called
    for agent in _agents(settings):
        if _use_scripted_models(agent):
            notes.append("The scripted provider answers in place of the models that were set.")
        for rule in agent.get("approve_tools", ()):
            if isinstance(rule, dict) and rule.pop("approvers", None):
                notes.append("Nobody signs in to a replay, so its rules name no approvers.")
        if tools := agent.get("tools"):  # an MCP server's name stands for its tools
            tools += [n for n in called if n not in tools and n.partition(SEPARATOR)[0] in tools]
    rules = [name for agent in _agents(settings) for name in _guarded(agent)]
    unlisted = [name for name in dict.fromkeys(recording.guarded) if not refers_to(rules, name)]
    if unlisted and not settings.get("approve_unsourced"):
        settings["approve_tools"] = [*settings.get("approve_tools", ()), *unlisted]
        notes.append("The deployment asked for an approval, which is a setting here.")
    if values.get("stop_reason") == "step_limit" and "agents" not in settings:
        steps = REPLIES.read(values)
        if 0 < steps < (settings.get("max_steps") or known["max_steps"].default or 0):
            settings["max_steps"] = steps
            notes.append("The deployment limited the steps, which is a setting here.")
    return settings


def tools_for(recordings: list[Recording], settings: list[dict[str, Any]]) -> dict[str, Any]:
    """The deployment's own tools, each with the metadata that its calls show it to have."""
    agents = [agent for given in settings for agent in _agents(given)]
    named = [name for agent in agents for name in (*agent.get("tools", ()), *_guarded(agent))]
    tools: dict[str, dict[str, Any]] = {
        name: {} for name in named if "*" not in name and not refers_to(_OURS, name)
    }
    for recording in recordings:
        for name, marks in _marks(recording):
            if name in tools:
                tools[name] |= marks
    return tools


def _marks(recording: Recording) -> Iterator[tuple[str | None, dict[str, Any]]]:
    values, results = recording.turn.values, recording.results
    for action in values.get("actions") or ():
        yield action["tool"], {"effect": "write"}
    calls = {call["id"]: call for reply in recording.replies for call in calls_of(reply)}
    repeats: Counter[tuple[str, str]] = Counter()
    for result in results:
        attempts = recording.attempts.get(result.tool_call_id, [])
        if len(attempts) > 1:
            yield result.name, {"idempotent": True}
            if isinstance(attempts[-1], Raises) and attempts[-1].category != "permanent":
                yield result.name, {"max_retries": len(attempts) - 1}
        if call := calls.get(result.tool_call_id):
            repeats[key := (describe_call(call), result.text)] += 1
            if repeats[key] > 3 and result.status != "error" and not values.get("loop_detected"):
                yield result.name, {"polls": True}
    if results and values.get("stop_reason") and recording.turn.messages[-1] is results[-1]:
        yield results[-1].name, {"return_direct": True}


def _agents(settings: dict[str, Any]) -> Iterator[dict[str, Any]]:
    yield settings
    for member in settings.get("agents", ()):
        yield from _agents(member)


def _guarded(agent: Mapping[str, Any]) -> list[str]:
    entries = agent.get("approve_tools", ())
    return [entry if isinstance(entry, str) else entry["tool"] for entry in entries]


def _use_scripted_models(agent: dict[str, Any]) -> bool:
    """Return whether that changed anything."""
    before = deepcopy(agent)
    features = (agent.get(name) for name in ("token_budget", "reflection", "grounding"))
    for holder in (agent, *features):
        if isinstance(holder, dict) and holder.get("model") not in (None, *_SCRIPTED):
            del holder["model"]
    if fallbacks := agent.get("fallback_models"):
        agent["fallback_models"] = [m if m in _SCRIPTED else _SCRIPTED[1] for m in fallbacks]
    return agent != before
