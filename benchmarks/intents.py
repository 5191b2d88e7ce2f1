"""How many messages reach an intent by meaning, and how many reach the wrong one.

    python benchmarks/intents.py MODEL --labelled FILE.csv --runs runs.jsonl.gz

The CSV has the columns `text` and `category`, as BANKING77 does. The first three messages of a
category are its phrases. `intents.jsonl` holds model-written paraphrases and near misses of one
phrase each. Every set is split by alternate rows: the rules were tuned on one half, and the figures
are of the other.
"""

import argparse
import csv
import gzip
import json
from collections import Counter, defaultdict
from pathlib import Path

from langchain_core.messages import HumanMessage

from surefoot.common.concurrency import BLOCKING, run_blocking
from surefoot.supervisor import embedder
from surefoot.supervisor.meaning import Meanings
from surefoot.supervisor.roster import Intent, Member, Roster, normalized

PHRASES = 3


def router(phrases, model, threshold):
    """A function from a message to the name of its intent, or `None`."""
    intents = [Intent(phrases=texts, reply=name) for name, texts in phrases.items()]
    meanings = Meanings(Roster(Member("lead", "", None, [], intents, "UTC")), model, threshold)

    def route(text):
        routing = run_blocking(meanings.route(BLOCKING, HumanMessage(text)))
        return routing and routing.reply

    return route


def labelled_cases(categories, half):
    """Each message is tried twice: with all intents, and with all but its own."""
    phrases = {name: texts[:PHRASES] for name, texts in categories.items()}
    for name, texts in categories.items():
        exact = set(map(normalized, phrases[name]))
        messages = [text for text in texts[PHRASES:][half::2] if normalized(text) not in exact]
        yield "labelled: own intent present", phrases, name, messages
        others = {other: texts for other, texts in phrases.items() if other != name}
        yield "labelled: own intent absent", others, None, messages


def recorded_cases(path, categories, half):
    """What users said to other agents. Any match counts as wrong, though a few may be right."""
    with gzip.open(path, "rt", encoding="utf-8") as lines:
        messages = (message for line in lines for message in json.loads(line)["messages"])
        said = {m["content"] for m in messages if m["role"] == "user" and type(m["content"]) is str}
    phrases = {name: texts[:PHRASES] for name, texts in categories.items()}
    phrases |= {row["phrase"]: [row["phrase"]] for row in written()}
    yield "recorded runs", phrases, None, sorted(said)[half::2]


def written_cases(half):
    for row in written()[half::2]:
        name = row["phrase"]
        language = "English" if name.isascii() else "Chinese"
        yield f"written, {language}: paraphrases", {name: [name]}, name, row["same"]
        yield f"written, {language}: near misses", {name: [name]}, None, row["other"]


def written():
    lines = Path(__file__).with_suffix(".jsonl").read_text(encoding="utf-8").splitlines()
    return [json.loads(line) for line in lines]


def read_categories(path):
    categories = defaultdict(list)
    with Path(path).open(encoding="utf-8", newline="") as file:
        for row in csv.DictReader(file):
            categories[row["category"]].append(row["text"].strip()[:200])
    return categories


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", help="as huggingface:sentence-transformers/all-MiniLM-L6-v2")
    parser.add_argument("--labelled")
    parser.add_argument("--runs")
    parser.add_argument("--threshold", type=float)
    parser.add_argument("--tuning-half", action="store_true")
    parser.add_argument("--show", action="store_true", help="print each wrong match")
    given = parser.parse_args()

    embedder.DEADLINE = 600  # a message that timed out would count as rightly left alone
    model, half = embedder.given_embedder(given.model), 0 if given.tuning_half else 1
    categories = read_categories(given.labelled) if given.labelled else {}
    cases = [*labelled_cases(categories, half), *written_cases(half)]
    cases += recorded_cases(given.runs, categories, half) if given.runs else ()

    counts = defaultdict(Counter)
    for title, phrases, expected, messages in cases:
        route = router(phrases, model, given.threshold)
        for message in messages:
            found = route(message)
            is_wrong = found not in (None, expected)
            for row in (title, "all"):
                counts[row].update(n=1, right=bool(found) and not is_wrong, wrong=is_wrong)
            if is_wrong and given.show:
                print(f"{title}: {message!r} went to {found!r}")

    print(f"{given.model}\n{'':<32}{'messages':>9}{'matched':>9}{'wrongly':>9}")
    for title, count in sorted(counts.items(), key=lambda row: row[0] == "all"):
        print(f"{title:<32}{count['n']:>9}{count['right']:>9}{count['wrong']:>9}")
    if counts["all"]["wrong"] > counts["all"]["n"] / 100:
        raise SystemExit("More than 1% of the messages were routed wrongly.")


if __name__ == "__main__":
    main()
