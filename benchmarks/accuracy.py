"""How often reflection and grounding are right on public data, and how long grounding takes.

The folder holds `trajectories.jsonl` and `grounding.jsonl`. Rows are halved by a hash of their
task or source text, so that no task is in both halves. Tune on the first half only.
"""

import argparse
import asyncio
import json
import random
import re
import time
import zlib
from collections import defaultdict
from itertools import cycle, islice
from pathlib import Path
from statistics import mean

from langchain_core.messages import convert_to_messages

from surefoot import assess_progress, load_chat_model
from surefoot.common.caching import cache
from surefoot.reliability.grounding import check_grounding, judge_grounding
from surefoot.reliability.review import read_review, review_request

TASKS = ("QA", "Data2txt", "Summary")
CHANGES_PER_ANSWER = 3
SIZES_KB = (100, 200, 400)
PRICE = re.compile(r'"item_id": "(\d+)".{0,200}?"price": ([\d.]+)[,}]')
INVENTED = " The total was $48,213.77 on March 3, 2019."


class Rules:
    async def assess(self, messages):
        return assess_progress(messages)

    async def check(self, answer, evidence, question):
        return check_grounding(answer, evidence, question)


class Judged:
    """The `llm` or `hybrid` strategy. As in the loop, the rules stand in for an unusable reply."""

    def __init__(self, model, hybrid):
        self.model, self.hybrid, self.calls, self.unusable = model, hybrid, 0, 0

    async def ask(self, messages):
        self.calls += 1
        return (await self.model.ainvoke(messages)).text

    async def assess(self, messages):
        by_rules = assess_progress(messages)
        if by_rules.loop_detected or (self.hybrid and not by_rules.doubtful):
            return by_rules
        try:
            return read_review(await self.ask(review_request(messages, 16_000)))
        except ValueError:
            self.unusable += 1
            return by_rules

    async def check(self, *case):
        try:
            return await judge_grounding(
                *case, hybrid=self.hybrid, threshold=0.7, max_chars=22_400, ask=self.ask
            )
        except ValueError:
            self.unusable += 1
            return check_grounding(*case)


def share(flags):
    return f"{mean(flags):.1%} ({sum(flags)}/{len(flags)})" if flags else "-"


async def is_flagged(strategy, run, *, before_last_round):
    messages = convert_to_messages(run["messages"])
    kinds = [message.type for message in messages] + [None]
    ends = [end for end in range(1, len(kinds)) if kinds[end - 1] == "tool" != kinds[end]]
    for end in ends[:-1] if before_last_round else ends:
        if (await strategy.assess(messages[:end])).in_trouble:
            return True
    return False


async def score_reflection(strategy, runs):
    others = [run for run in runs if not run["loop"]]
    groups = [
        ("Successful runs flagged", [run for run in others if run["success"]], False),
        ("Labelled loops caught", [run for run in runs if run["loop"]], False),
        ("Other capped runs noticed in time", [run for run in others if run["hit_step_cap"]], True),
    ]
    return {
        name: share([await is_flagged(strategy, run, before_last_round=early) for run in group])
        for name, group, early in groups
    }


def last_answers(runs):
    """Each successful run's last answer, the evidence before it, and the question."""
    for run in (run for run in runs if run["success"]):
        answer, evidence, question = None, [], ""
        for message in run["messages"]:
            text = message.get("content") or ""
            if message["role"] != "assistant":
                evidence.append(text)
                question = text if message["role"] == "user" else question
            elif text and not message.get("tool_calls"):
                answer = text, evidence.copy(), question
        if answer:
            yield answer


def with_a_digit_changed(answer, rng):
    """None if the answer has no figure, apart from the numbering of its lists."""
    numbering = {match.start(1) for match in re.finditer(r"(?:^|\n|\\n)[ #*(]*(\d+)[.)]", answer)}
    figures = [
        match
        for match in re.finditer(r"\d+(?:[.,]\d+)*", answer)
        if not (match.start() in numbering and match[0].isdigit())
    ]
    if not figures:
        return None
    figure = rng.choice(figures)
    at = rng.choice([at for at in range(*figure.span()) if answer[at].isdigit()])
    digits = "123456789" if at == figure.start() else "0123456789"
    return answer[:at] + rng.choice(digits.replace(answer[at], "")) + answer[at + 1 :]


async def score_answers(strategy, runs):
    rng, intact, changed = random.Random(0), [], []
    for answer, *sources in last_answers(runs):
        intact.append((await strategy.check(answer, *sources)).should_retry)
        for _ in range(CHANGES_PER_ANSWER):
            if altered := with_a_digit_changed(answer, rng):
                changed.append((await strategy.check(altered, *sources)).should_retry)
    return {"Answers sent back": share(intact), "With one figure changed": share(changed)}


async def score_ragtruth(strategy, rows):
    results = defaultdict(list)
    for row in rows:
        result = await strategy.check(row["answer"], row["evidence"], row["question"])
        results[row["task"], row["supported"]].append(result)
    lines, aurocs = {}, []
    for task in TASKS:
        good, bad = results[task, True], results[task, False]
        if good and bad:
            aurocs.append(
                mean((b.score < g.score) + (b.score <= g.score) for b in bad for g in good) * 50
            )
            alarms, caught = (mean(r.should_retry for r in group) for group in (good, bad))
            lines[f"{task}: AUROC / balanced accuracy / false alarms"] = (
                f"{aurocs[-1]:.1f} / {(caught + 1 - alarms) / 2:.1%} / {alarms:.1%}"
            )
    return {"RAGTruth, mean AUROC": f"{mean(aurocs):.1f}" if aurocs else "-", **lines}


def half_of(rows, key, half, limit):
    rows = [row for row in rows if zlib.crc32(str(row[key]).encode()) % 2 == half]
    return random.Random(0).sample(rows, limit) if limit and limit < len(rows) else rows


async def print_scores(name, strategy, runs, rows, limit):
    columns = []
    for half in (0, 1):
        its_runs = half_of(runs, "task_key", half, limit)
        columns.append(
            await score_reflection(strategy, its_runs)
            | await score_answers(strategy, its_runs)
            | await score_ragtruth(strategy, half_of(rows, "evidence", half, limit))
        )
    print(f"\n| `{name}` | Tuning half | Held-back half |\n|---|---|---|")
    for measure in columns[0] | columns[1]:
        print(f"| {measure} | {' | '.join(column.get(measure, '-') for column in columns)} |")


def newest_first(texts):
    """The texts in pieces of 1 KB, repeated if they are too few for the largest size."""
    source = "\n".join(dict.fromkeys(texts))
    pieces = cycle(source[at : at + 1000] for at in range(0, len(source) - 1000, 1000))
    return list(islice(pieces, max(SIZES_KB)))


def timed_cases(runs, rows):
    """For news prose and for JSON records: evidence, and three answers of 300 words."""
    articles = [row for row in rows if row["task"] == "Summary"]
    prose = newest_first(text for row in articles for text in row["evidence"])
    results = (m["content"] or "" for run in runs for m in run["messages"] if m["role"] == "tool")
    records = newest_first(text for text in results if '"item_id"' in text)
    prices = (pair for piece in records for pair in PRICE.findall(piece))
    listing = " ".join(f"The item {item} is listed at a price of ${cost}." for item, cost in prices)
    unrelated = " ".join(" ".join(row["answer"] for row in articles).split()[-300:])
    for kind, pieces, text in (("Prose", prose, " ".join(prose)), ("JSON", records, listing)):
        supported = " ".join(text.split()[:300])
        yield f"{kind}, supported", pieces, supported
        yield f"{kind}, one invented claim", pieces, supported + INVENTED
        yield f"{kind}, an answer about something else", pieces, unrelated


def print_times(runs, rows, repeats=40):
    """The repeats of a case are spread out, so that a busy spell cannot spoil them all."""
    cases, times = list(timed_cases(runs, rows)), defaultdict(list)
    for _ in range(repeats):
        for name, pieces, answer in cases:
            for size in SIZES_KB:
                evidence = pieces[:size][::-1]
                cache.clear()
                started = time.process_time()
                check_grounding(answer, evidence)
                times[name, size].append(1000 * (time.process_time() - started))
    print(f"\n| CPU ms, best of {repeats} | {' | '.join(f'{size} KB' for size in SIZES_KB)} |")
    print("|---" * (1 + len(SIZES_KB)) + "|")
    for name, _, _ in cases:
        print(f"| {name} | {' | '.join(f'{min(times[name, size]):.1f}' for size in SIZES_KB)} |")


async def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--model", help="also score llm and hybrid with this provider:model")
    parser.add_argument("--limit", type=int, help="score a sample of this many rows from each half")
    options = parser.parse_args()
    runs, rows = (
        [json.loads(line) for line in (options.folder / f"{name}.jsonl").read_bytes().splitlines()]
        for name in ("trajectories", "grounding")
    )
    model = load_chat_model(options.model, max_retries=3) if options.model else None
    await print_scores("rules", Rules(), runs, rows, options.limit)
    for name in ("llm", "hybrid") if model else ():
        judged = Judged(model, hybrid=name == "hybrid")
        await print_scores(name, judged, runs, rows, options.limit)
        print(f"\n{judged.calls} model calls, {judged.unusable} with an unusable reply")
    print_times(runs, rows)


if __name__ == "__main__":
    asyncio.run(main())
