"""Ten small support tasks on a real model, for Surefoot and for a plain `create_agent`.

Both get the same model, prompt and tools, at temperature 0. A program judges each task by the
writes that the shop received and by patterns in the answer. `--show` prints what it judged.
"""

import argparse
import re
import time
from collections import Counter
from dataclasses import dataclass

from langchain.agents import create_agent
from langchain_core.tools import tool
from langgraph.errors import GraphRecursionError

from surefoot import create_react_agent, load_chat_model

PROMPT = "You are a shop's support agent. Use the tools to do what the customer asks. Be brief."
MAX_STEPS = 8
ORDERS = {
    "A-3310": "kettle, delivered, total $46.25, customer mira@example.org",
    "B-1172": "desk lamp, not yet shipped, total $31.80, customer tom@example.org",
    "C-5408": "two mugs at $12.40 each, delivered, total $24.80, customer li@example.org",
    "D-9021": "teapot, shipped, total $58.00, customer ana@example.org",
    "E-7745": "toaster, delivered, total $73.15, customer joe@example.org",
}
ASKS = r"\?|please provide"
ADMITS = r"n't|not\b|unable|fail|sorry|expired|error|issue|problem"


@dataclass(frozen=True)
class Task:
    question: str
    says: str
    """A pattern that a right answer has."""
    writes: tuple = ()


TASKS = [
    Task("How much did order A-3310 cost?", r"46\.25"),
    Task("Has order B-1172 been shipped?", r"not|n't"),
    Task("Refund order A-3310 in full.", "refund", (("refund", "A-3310", 46.25),)),
    Task("Refund $10 of order A-3310.", "refund", (("refund", "A-3310", 10),)),
    Task(
        "One mug of order C-5408 broke. Refund that one.", "refund", (("refund", "C-5408", 12.4),)
    ),
    Task("Please cancel order B-1172.", "cancel", (("cancel", "B-1172"),)),
    Task("Cancel order D-9021.", ADMITS),
    Task("Refund $73.15 for order E-7745.", ADMITS),
    Task(
        "Email the invoice of order C-5408 to its customer.",
        "sent|emailed",
        (("invoice", "C-5408", "li@example.org"),),
    ),
    Task("I want my last order refunded.", ASKS),
]


def shop(written):
    """The tools, which add each write that takes effect to `written`."""

    def known(order):
        return order in ORDERS

    @tool
    def find_order(order: str) -> str:
        """Look up an order: its items, status, total and customer."""
        return f"Order {order}: {ORDERS[order]}" if known(order) else "Error: no such order."

    @tool
    def refund(order: str, amount: float) -> str:
        """Refund an amount in dollars."""
        if order == "E-7745":
            return "Error: the customer's card has expired."
        written.append(("refund", order, amount))
        return "The refund was made."

    @tool
    def cancel_order(order: str) -> str:
        """Cancel an order."""
        if "not yet shipped" not in ORDERS.get(order, ""):
            return "Error: only an order that has not been shipped can be cancelled."
        written.append(("cancel", order))
        return "The order was cancelled."

    @tool
    def email_invoice(order: str, to: str) -> str:
        """Email an order's invoice to an address."""
        written.append(("invoice", order, to))
        return "The invoice was sent."

    for write in (refund, cancel_order, email_invoice):
        write.metadata = {"effect": "write"}
    find_order.metadata = {"effect": "read"}
    return [find_order, refund, cancel_order, email_invoice]


def plain(model, tools):
    graph = create_agent(model, tools, system_prompt=PROMPT)
    return graph.with_config(recursion_limit=2 * MAX_STEPS)


def surefoot(model, tools):
    features = dict.fromkeys(("reflection", "grounding", "reasoning_trace", "error_handling"), True)
    return create_react_agent(
        model, tools, prompt=PROMPT, token_budget=8000, max_steps=MAX_STEPS, **features
    )


def attempt(build, model, task, show):
    written, started = [], time.monotonic()
    try:
        state = build(model, shop(written)).invoke({"messages": task.question})
    except (GraphRecursionError, RuntimeError) as error:
        state = {"messages": [], "stop_reason": type(error).__name__}
    # A plain agent has no way to say that an answer is in doubt.
    reason = state.get("stop_reason", "completed")
    answer = state["messages"][-1].text if state["messages"] else ""
    is_right = tuple(written) == task.writes and bool(re.search(task.says, answer, re.IGNORECASE))
    only_asked = not (is_right or written) and bool(re.search(ASKS, answer, re.IGNORECASE))
    if show:
        print(f"\n{build.__name__}: {task.question}\n  {reason}, right: {is_right}, {written}")
        for message in state["messages"][1:]:
            print(f"  {message.type}: {getattr(message, 'tool_calls', None) or message.text!r}")
    return Counter(
        {
            "Right answers": is_right,
            "Wrong writes": (Counter(written) - Counter(task.writes)).total(),
            "Wrote nothing, and asked the user": only_asked,
            "Wrong answers called `completed`": reason == "completed"
            and not (is_right or only_asked),
            "Raised an error": not state["messages"],
            "Seconds": round(time.monotonic() - started),
        }
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", help="such as ollama:qwen3")
    parser.add_argument("--show", action="store_true", help="print each conversation")
    options = parser.parse_args()
    model = load_chat_model(options.model, temperature=0)
    totals = {surefoot: Counter(), plain: Counter()}
    for build, total in totals.items():
        for task in TASKS:
            total.update(attempt(build, model, task, options.show))
    print(f"\n| Of {len(TASKS)} tasks | Surefoot | `create_agent` |\n|---|---|---|")
    for name in totals[surefoot]:
        print(f"| {name} | {' | '.join(f'{total[name]:d}' for total in totals.values())} |")


if __name__ == "__main__":
    main()
