"""How the checks of answers, writes and progress fare on recorded runs of other agents.

The file is `runs.jsonl.gz`. Its runs are halved by a hash of their task, so that no task is in both
halves. Tune on the first half only: `--half 0` leaves the other unread.
"""

import argparse
import gzip
import json
import random
import re
import zlib
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

from accuracy import share, with_a_digit_changed
from langchain_core.messages import AIMessage

from surefoot import assess_progress, check_answer
from surefoot.cli.audit.conversations import read_conversation
from surefoot.cli.audit.findings import is_answer, marked_tools
from surefoot.reliability.actions import calls_made
from surefoot.reliability.history import current_turn, has_findings
from surefoot.reliability.sources import evidence_for_write, unsourced

ERRORS = (
    "Error: the service is unavailable",
    '{"success": false, "message": "request refused"}',
    "PermissionError: this account may not do that",
)
REPORTS_SUCCESS = re.compile(r"successfully|ha(s|ve) been|I('ve| have) \w+ed\b", re.IGNORECASE)
FIGURE = re.compile(r"(?<![\w.,/:-])\d[\d,.]+\d(?![\w/:-])")


def is_sent_back(messages, tools):
    return check_answer(messages, tools).should_retry


def with_a_new_figure(answer, earlier, rng):
    """Change a figure of three characters or more that a tool gave, to one that is nowhere."""
    results = " ".join(message.text for message in earlier if message.type == "tool")
    everything = " ".join(message.text for message in earlier)
    if figures := [match for match in FIGURE.finditer(answer) if match[0] in results]:
        figure = rng.choice(figures)
        new = with_a_digit_changed(f"x{figure[0]}", rng)[1:]
        if new.replace(",", "") not in everything.replace(",", ""):
            return answer[: figure.start()] + new + answer[figure.end() :]
    return None


def answers(messages, tools, rng):
    """Yield a measure's name and a verdict, for each answer as it is and as it might have been."""
    any_sent_back = False
    for end, answer in enumerate(messages):
        if not (end and is_answer(answer)):
            continue
        earlier = messages[:end]
        sent_back = is_sent_back([*earlier, answer], tools.values())
        any_sent_back |= sent_back
        yield "Answers of successful runs sent back", sent_back
        if has_findings(earlier):
            yield "The same, of those that follow a tool result", sent_back
            for name, changed in {
                "With a tool's figure changed to a new one, caught": with_a_new_figure(
                    answer.text, earlier, rng
                ),
                "With any one digit changed, caught": with_a_digit_changed(answer.text, rng),
            }.items():
                if changed and not sent_back:
                    yield name, is_sent_back([*earlier, AIMessage(changed)], tools.values())
        if not sent_back and (failed := with_a_failed_write(earlier, tools, rng)):
            caught = is_sent_back([*failed, answer], tools.values())
            yield "Any answer after a write whose result is turned into an error, caught", caught
            if REPORTS_SUCCESS.search(answer.text):
                yield "Of those, the ones that report success, caught", caught
                unmarked = [replace(tool, effect=None) for tool in tools.values()]
                yield "The same, with no tool marked", is_sent_back([*failed, answer], unmarked)
    yield "Successful runs disturbed", any_sent_back


def with_a_failed_write(messages, tools, rng):
    """The messages with an error for the turn's last write. None unless that write succeeded."""
    writes = [c for c in calls_made(current_turn(messages)) if tools[c.tool].effect == "write"]
    if not writes or writes[-1].outcome != "done":
        return None
    result = writes[-1].result
    error = result.model_copy(update={"content": rng.choice(ERRORS)})
    return [error if message is result else message for message in messages]


def writes(messages, tools):
    for at, message in enumerate(messages):
        for call in getattr(message, "tool_calls", ()):
            if tools[call["name"]].effect == "write":
                evidence = evidence_for_write(messages[:at], tools.values())
                held = unsourced(call["args"], evidence, tools[call["name"]])
                yield "Writes of successful runs held back", bool(held)


def progress(run, messages):
    kinds = [*(message.type for message in messages), None]
    ends = [end for end in range(1, len(kinds)) if kinds[end - 1] == "tool" != kinds[end]]
    flags = [assess_progress(messages[:end]).in_trouble for end in ends]
    if run["success"]:
        if run["system_prompt"] != "missing":
            yield "Successful runs flagged as loops", any(flags)
        yield "The same, with runs whose system prompt is missing", any(flags)
    elif run["hit_step_cap"]:
        yield "Capped runs noticed", any(flags)
        yield "The same, before their last round", any(flags[:-1])


def measures(run, rng):
    conversation = read_conversation(run["task"], run)
    messages, tools = conversation.messages, marked_tools(conversation, ())
    if run["success"] and run["system_prompt"] != "missing":
        yield from answers(messages, tools, rng)
        yield from writes(messages, tools)
    yield from progress(run, messages)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("--half", type=int, choices=(0, 1), help="score only this half")
    options = parser.parse_args()
    verdicts = defaultdict(lambda: ([], []))
    with gzip.open(options.file) as lines:
        for number, run in enumerate(map(json.loads, lines)):
            half = zlib.crc32(f"{run['domain']}/{run['task']}".encode()) % 2
            if options.half in (None, half):
                for name, verdict in measures(run, random.Random(number)):
                    verdicts[name][half].append(verdict)
    print("| | Tuning half | Held-back half |\n|---|---|---|")
    for name, halves in verdicts.items():
        print(f"| {name} | {' | '.join(map(share, halves))} |")


if __name__ == "__main__":
    main()
