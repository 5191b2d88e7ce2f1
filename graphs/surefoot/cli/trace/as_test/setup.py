"""The settings and the tools under which a recorded turn can run with no deployment."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from copy import deepcopy
from typing import Any

from langchain_core.messages import ToolCall

from surefoot.cli.graphs import DEFAULT_GRAPH, GRAPH_NAMES, settings_of
from surefoot.cli.trace.as_test.recording import Recording
from surefoot.loop.state import OWN_STATEMENT, REPLIES
from surefoot.policies.role import BRIEFINGS
from surefoot.reliability.arguments import UNKNOWN_ARGUMENT
from surefoot.reliability.history import calls_of, describe_call
from surefoot.reliability.notices import RECALLED
from surefoot.serving.graph import SETTINGS
from surefoot.testing.replay import Raises
from surefoot.tools.names import RESERVED, SEPARATOR, refers_to
from surefoot.tools.registry import Registry

_SCRIPTED = ("deepseek:deepseek-flash", "deepseek:deepseek-v4-pro")
_OURS = [*Registry({}, {}).names, *RESERVED]


def graph_for(name: str, values: Mapping[str, Any]) -> str:
    """A graph of the deployment's own is replayed on the one of ours that its state looks like."""
    if name in GRAPH_NAMES:
        return name
    if values.get("active_agent"):
        return "supervisor"
    return "report-keeper" if values.get(BRIEFINGS) else DEFAULT_GRAPH


def settings_for(recording: Recording, graph: str) -> dict[str, Any]:
    """The turn's settings, and those of the deployment's tools and rules that the turn shows."""
    values, notes = recording.turn.values, recording.notes
    known = settings_of(graph).model_fields
    settings = {k: v for k, v in deepcopy(values.get(SETTINGS) or {}).items() if k in known}
    names = [call["name"] for reply in recording.replies for call in reply.tool_calls]
    made_up = {r.name for r in recording.results if "is not a valid tool" in r.text[:200]}
    skipped = made_up | {r.name for r in recording.results if RECALLED in r.response_metadata}
    called = [n for n in dict.fromkeys(names) if n not in skipped and not refers_to(RESERVED, n)]
    if "tools" in known:
        tools = settings.get("tools", known["tools"].default)
        if always_on := [name for name in called if name not in tools]:
            settings["tools"] = [*tools, *always_on]
    for agent in _agents(settings):
        if _use_scripted_models(agent):
            notes.append("The scripted provider answers in place of the models that were set.")
        for rule in agent.get("approve_tools", ()):
            if isinstance(rule, dict) and rule.pop("approvers", None):
                notes.append("Nobody signs in to a replay, so its rules name no approvers.")
        if tools := agent.get("tools"):  # an MCP server's name stands for its tools
            tools += [n for n in called if n not in tools and n.partition(SEPARATOR)[0] in tools]
    rules = [name for agent in _agents(settings) for name in _guarded(agent)]
    unlisted = _rules_for([c for c in recording.held if not refers_to(rules, c["name"])], recording)
    if unlisted and not settings.get("approve_unsourced"):
        settings["approve_tools"] = [*settings.get("approve_tools", ()), *unlisted]
        notes.append("The deployment asked for an approval, which is a setting here.")
    if values.get("stop_reason") == "step_limit" and "agents" not in settings:
        stated = re.search(r"the limit of (\d+) model calls", recording.turn.messages[-1].text)
        # The last call may have had no reply, and then the loop's own answer names the limit.
        steps = int(stated[1]) if stated and OWN_STATEMENT.read(values) else REPLIES.read(values)
        if 0 < steps < (settings.get("max_steps") or known["max_steps"].default or 0):
            settings["max_steps"] = steps
            notes.append("The deployment limited the steps, which is a setting here.")
    return settings


def _rules_for(held: list[ToolCall], recording: Recording) -> list[Any]:
    """A tool's name, or if only some of its calls were held, a rule for the values of each."""
    ran = {c["name"] for m in recording.replies for c in m.tool_calls if c not in held}
    rules: list[Any] = []
    for call in held:
        plain = {k: v for k, v in call["args"].items() if isinstance(v, str | int | float)}
        when = {name: {"eq": value} for name, value in plain.items() if name.isidentifier()}
        rule = {"tool": call["name"], "when": when} if call["name"] in ran else call["name"]
        rules += [rule] * (rule not in rules)
    return rules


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
                tools[name] = marks | tools[name]
    for name, marks in tools.items():
        if (names := _arguments(name, recordings, agents)) is not None:
            marks["arguments"] = names
    return tools


def _arguments(
    tool: str, recordings: list[Recording], agents: list[dict[str, Any]]
) -> list[str] | None:
    """The names that a tool is known to take, if it has refused a call for having others."""
    results = (result for recording in recordings for result in recording.results)
    refused = {r.tool_call_id: r.text for r in results if r.text.startswith(UNKNOWN_ARGUMENT)}
    messages = (m for r in recordings for m in (*r.replies, *r.turn.messages))
    calls = [c for m in messages for c in getattr(m, "tool_calls", ()) if c["name"] == tool]
    if not any(call["id"] in refused for call in calls):
        return None
    names = [name for call in calls if call["id"] not in refused for name in call["args"]]
    for call in calls:
        if listed := re.search(r"It takes: ([\w, ]+)\.", refused.get(call["id"], "")):
            names += listed[1].split(", ")
    for rule in (rule for agent in agents for rule in agent.get("approve_tools", ())):
        if isinstance(rule, dict) and refers_to([rule["tool"]], tool):
            names += [path.partition(".")[0] for path in rule.get("when", ())]
    return list(dict.fromkeys(names))


def _marks(recording: Recording) -> Iterator[tuple[str | None, dict[str, Any]]]:
    values, results = recording.turn.values, recording.results
    for action in values.get("actions") or ():
        yield action["tool"], {"effect": "write"}
    calls = {call["id"]: call for reply in recording.replies for call in calls_of(reply)}
    for reply in recording.replies:  # only a tool that reads may be called twice alike at once
        ran = [c for c in reply.tool_calls if _has_run(recording.attempts.get(c["id"] or ""))]
        for at, made in enumerate(ran):
            if describe_call(made) in map(describe_call, ran[:at]):
                yield made["name"], {"effect": "read"}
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


def _has_run(attempts: list[Any] | None) -> bool:
    return bool(attempts and not getattr(attempts[0], "failed", False))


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
