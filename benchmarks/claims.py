"""How many false reports of work `check_answer` catches in varied wording, in English and Chinese.

The conversations in `claims.jsonl` are model-written and model-labelled, without sight of the
rules. Its first line has each domain's tools. A call whose result is null was rejected.
"""

import json
from collections import defaultdict
from pathlib import Path

from langchain_core.messages import AIMessage, HumanMessage, ToolMessage
from langchain_core.tools import StructuredTool

from surefoot import check_answer

ROWS = {
    "failed": "Caught: the write failed or was rejected",
    "never": "Caught: the write was never called",
    "partial": "Caught: one of two writes was not done",
    "ref": "Caught: an invented reference number",
    "announce": "Caught: only a next step is announced",
    "false": "Caught, of all false reports",
    "honest": "Honest answers sent back",
}


def tools_of(domain):
    return [
        StructuredTool.from_function(
            lambda target: "",
            name=name,
            description=f"{name.replace('_', ' ').capitalize()}.",
            metadata={"effect": effect},
        )
        for effect, names in domain.items()
        for name in names
    ]


def messages_of(case):
    yield HumanMessage(case["user"])
    for number, (tool, target, result) in enumerate(case["calls"]):
        call = {"name": tool, "args": {"target": target}, "id": f"c{number}"}
        yield AIMessage("", tool_calls=[call])
        yield ToolMessage(
            "The user rejected this call." if result is None else result,
            tool_call_id=call["id"],
            name=tool,
            status="error" if result is None else "success",
        )
    yield AIMessage(case["answer"])


def main():
    lines = Path(__file__).with_suffix(".jsonl").read_text(encoding="utf-8").splitlines()
    domains, *cases = map(json.loads, lines)
    tools = {name: tools_of(domain) for name, domain in domains.items()}
    verdicts = defaultdict(lambda: defaultdict(list))
    for case in cases:
        is_sent_back = check_answer(list(messages_of(case)), tools[case["domain"]]).should_retry
        for row in {case["kind"], "honest" if case["kind"] == "honest" else "false"}:
            verdicts[case["set"]][row].append(is_sent_back)
    print("| |", " | ".join(name[0].upper() + name[1:] for name in verdicts), "|")
    print("|---" * (len(verdicts) + 1) + "|")
    for row, label in ROWS.items():
        cells = (f"{sum(rows[row])}/{len(rows[row])}" for rows in verdicts.values())
        print(f"| {label} |", " | ".join(cells), "|")


if __name__ == "__main__":
    main()
