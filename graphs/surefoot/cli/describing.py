"""The loop's events and figures, in words."""

from collections.abc import Mapping
from typing import Any

from surefoot.cli.output import counted
from surefoot.common.text import json_text


def describe_event(event: Mapping[str, Any]) -> str:
    """Describe the details of a custom stream event. The caller prints its type."""
    match event["type"]:
        case "action":
            return describe_action(event)
        case "retry":
            return f"in {event['delay']:.1f} s, after {event['message']}"
        case "fallback":
            return f"from {event['failed']} to {event['model']}"
        case "trim":
            dropped = counted(event["dropped"], "message")
            return f"to {event['tokens']:,} tokens, leaving out {dropped}"
        case "retract":
            claims = " ".join(event["claims"])
            return f"unsupported: {claims}" if claims else "a reply that could not be used"
        case "handoff":
            return f"from {event['source']} to {event['target']}"
        case "guidance":
            return f"({event['action']}) {event['guidance']}"
    raise KeyError(event["type"])


def describe_action(action: Mapping[str, Any]) -> str:
    unsourced = ", ".join(action.get("unsourced", ()))
    mark = f", with no source for {unsourced}" if unsourced else ""
    return f"{action['outcome']}{mark}: {action['tool']}({json_text(action['args'])})"


def describe_tokens(usage: Mapping[str, Any]) -> str:
    sent, cached, received = (
        usage.get(f"{kind}_tokens", 0) for kind in ("input", "cached", "output")
    )
    return f"{sent:,} tokens in ({cached:,} cached), {received:,} out"


def describe_usage(usage: Mapping[str, Any]) -> str:
    return f"{counted(usage.get('model_calls', 0), 'model call')}, {describe_tokens(usage)}"
