"""What can be counted or added up in a text: list items, records and columns."""

from collections import Counter, defaultdict

from surefoot.quantities.text import pattern
from surefoot.reliability.grounding.sentences import LINE_BREAK, LIST_MARKER

_FIELD = pattern(r"""\b([a-z_]{1,40}+)["']?[:=]\ ?["']?([^\n,"'{}\[\]]{0,40})""")
_NUMERIC_FIELD = pattern(
    r"""\b([a-z_]{1,40}+)["']?[:=]\ ?["']?[$€£¥]?(-?\d{1,15}(?:\.\d{1,15})?)"""
)
_STRUCTURE = pattern(r""" "[^"\n]*+" | [\[\]{},] """)
_INTRODUCTION = pattern(r"[:(—](?!\d) | \ -\  | 分别[是为]")
_ENUMERATION = pattern(r",?\ (?:and|or)\ | ,\  | [、和及]")


def list_sizes(text: str) -> set[int]:
    """Return the length of each Markdown list or table, and of all lists of one kind together."""
    totals: Counter[tuple[int, bool]] = Counter()
    runs: Counter[tuple[int, bool]] = Counter()
    sizes: set[int] = set()
    for line in LINE_BREAK.split(text):
        item = line.lstrip()
        if marker := LIST_MARKER.match(item):
            kind = (len(line) - len(item), bool(marker["bullet"]))
            totals[kind] += 1
            runs[kind] += 1
        elif item:
            sizes.update(runs.values())
            runs.clear()
    if rows := text.count("|\n|"):
        sizes.add(rows - 1)
    return sizes.union(runs.values(), totals.values())


def enumeration_sizes(sentence: str) -> set[int]:
    """Count the things that the sentence lists after a colon, a dash or a bracket."""
    parts = _INTRODUCTION.split(sentence)[1:]
    return {len(_ENUMERATION.findall(part)) + 1 for part in parts} - {1}


def record_counts(text: str) -> set[int]:
    """Count a tool result's records, both in all and for each value of a field."""
    fields = _FIELD.findall(text)
    keys = Counter(key for key, _ in fields)
    by_value = Counter(field for field in fields if keys[field[0]] > 1)
    counts = {*keys.values(), len(text.strip().splitlines())} - {1} | set(by_value.values())
    return counts | list_sizes(text) | _array_sizes(text)


def _array_sizes(text: str) -> set[int]:
    sizes = {0} if "[]" in text else set()
    open_sizes: list[int] = []
    for token in _STRUCTURE.findall(text.replace("[]", "")):
        if token in "[{":
            open_sizes.append(1)
        elif open_sizes and token == ",":
            open_sizes[-1] += 1
        elif open_sizes and token in "]}":
            size = open_sizes.pop()
            if token == "]":
                sizes.add(size)
    return sizes


def columns(text: str) -> list[list[float]]:
    """Return the values of each numeric field that a tool result has more than once."""
    by_key = defaultdict(list)
    for key, value in _NUMERIC_FIELD.findall(text):
        by_key[key].append(float(value))
    return [values for values in by_key.values() if len(values) > 1]
