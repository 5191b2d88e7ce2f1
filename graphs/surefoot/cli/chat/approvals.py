"""Asking the user about the calls that a run has paused for."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from surefoot.cli.chat.keyboard import discard_typeahead, read_line
from surefoot.cli.output import say
from surefoot.common.text import json_text

_DECISIONS = ("approve", "edit", "reject")


def answer_interrupts(interrupts: Mapping[str, Any]) -> dict[str, Any] | None:
    """Ask about each interrupt. Return the answers by id, or None if the user leaves early."""
    try:
        return {key: _answer(question) for key, question in interrupts.items()}
    except (EOFError, KeyboardInterrupt):
        return None


def show_interrupt(question: Any) -> None:
    for action in _actions(question):
        _show_action(action)
    if not _actions(question):
        say("question", question if isinstance(question, str) else json_text(question))


def _answer(question: Any) -> Any:
    if not _actions(question):  # a tool called `interrupt` with its own question
        discard_typeahead()
        show_interrupt(question)
        return read_line("Answer: ")
    configs = question.get("review_configs") or ()
    allowed = {config["action_name"]: config["allowed_decisions"] for config in configs}
    return {
        "decisions": [_decide(a, allowed.get(a["name"], _DECISIONS)) for a in _actions(question)]
    }


def _decide(action: Mapping[str, Any], allowed: Sequence[str]) -> dict[str, Any]:
    offered = [decision for decision in _DECISIONS if decision in allowed]
    discard_typeahead()
    _show_action(action)
    if "approve" not in offered and "approvers" in action:
        typed = read_line("Enter to see whether they have decided, or [w]ithdraw? ").lower()
        return {"type": "reject" if typed in ("w", "withdraw") else "approve"}
    while True:
        typed = read_line(", ".join(f"[{word[0]}]{word[1:]}" for word in offered) + "? ").lower()
        decision = next((word for word in offered if typed in (word, word[0])), None)
        if decision == "approve":
            return {"type": decision}
        if decision == "reject":
            reason = read_line("Reason for the model, if any: ")
            return {"type": decision, **({"message": reason} if reason else {})}
        if decision == "edit" and (args := _new_arguments()) is not None:
            return {"type": decision, "edited_action": {"name": action["name"], "args": args}}


def _new_arguments() -> dict[str, Any] | None:
    try:
        args = json.loads(read_line("All the arguments, as a JSON object: "))
    except ValueError as error:
        say("error", f"that is not JSON: {error}")
        return None
    if isinstance(args, dict):
        return args
    say("error", 'expected an object, such as {"name": "value"}')
    return None


def _actions(question: Any) -> Sequence[Mapping[str, Any]]:
    return question.get("action_requests", ()) if isinstance(question, dict) else ()


def _show_action(action: Mapping[str, Any]) -> None:
    # The arguments are never shortened, because the user has to see all that they approve.
    say("needs approval", f"{action['name']}({json_text(action['args'])})")
    if action.get("description", "") not in ("", f"Run {action['name']}?"):
        say("why", action["description"])
    if "agent" in action:
        say("asked by", action["agent"])
    if "approvers" in action:
        say("waits for", ", ".join(action["approvers"]))
