"""Short conversations, written as a user's words and the calls that followed."""

from itertools import count

from langchain_core.messages import AIMessage, HumanMessage, ToolMessage

from surefoot.reliability.actions import ToolFacts, facts_of
from surefoot.reliability.deeds import misreports

READS = ["get_order", "search_rooms", "web_search", "list_events", "get_account", "calculator"]
WRITES = [
    "send_reminder",
    "send_email",
    "book_room",
    "cancel_order",
    "refund_order",
    "pay_bill",
    "create_ticket",
    "create_event",
    "update_address",
    "delete_file",
    "freeze_card",
    "save_note",
    "water_plants",
]
TOOLS = {
    "marked": {
        name: ToolFacts(name, "", "write" if name in WRITES else "read", {})
        for name in READS + WRITES
    },
    "unmarked": facts_of(READS + WRITES),
    "absent": {},
}
_IDS = count()


def call(tool, result="ok", **args):
    return tool, args, result


def failed(tool, **args):
    return tool, args, "Error: the service did not respond"


def talk(*steps):
    """Texts are the user's and the agent's by turns. A list of calls is one reply."""
    messages = [HumanMessage("Hello"), *_round([call("get_account", "Plan: basic")])]
    messages.append(AIMessage("Hello."))
    for step in steps:
        if isinstance(step, str):
            is_user = messages[-1].type == "ai"
            messages.append(HumanMessage(step) if is_user else AIMessage(step))
        elif isinstance(step, tuple | list):
            messages += _round(step if isinstance(step, list) else [step])
        else:
            messages.append(step)
    return messages


def _round(calls):
    asked = [{"name": tool, "args": args, "id": f"c{next(_IDS)}"} for tool, args, _ in calls]
    results = [
        ToolMessage(result, tool_call_id=made["id"])
        for made, (_, _, result) in zip(asked, calls, strict=True)
    ]
    return [AIMessage("", tool_calls=asked), *results]


def kinds(case):
    """What is found in a case's last step, which is the answer, however the tools are given."""
    *steps, answer = case
    return {
        given: {found.kind for found in misreports(answer, talk(*steps), tools)}
        for given, tools in TOOLS.items()
    }


def always(*found):
    return {given: set(found) for given in TOOLS}
