"""Changing a note's values in place. Every other byte stays."""

from collections.abc import Mapping
from datetime import date, time
from decimal import Decimal

from yaml import MappingNode

from surefoot.common.encoding import newline_of
from surefoot.report_keeper.notes.fields import Field, find_fields, top_level
from surefoot.report_keeper.notes.frontmatter import Frontmatter, as_yaml
from surefoot.report_keeper.notes.reader import read_field, read_note
from surefoot.report_keeper.records.days import Day
from surefoot.report_keeper.records.kinds import TimeOfDay, shown
from surefoot.report_keeper.records.limits import RecordError
from surefoot.report_keeper.records.metrics import usual_kind
from surefoot.report_keeper.records.names import same_metric, split_name
from surefoot.report_keeper.records.values import read_value

Edit = tuple[int, int, str]

_YES_AND_NO = {word: pair for pair in (("true", "false"), ("yes", "no")) for word in pair}


def set_values(text: str, vertical: str, on: date, values: Mapping[str, Decimal | None]) -> str:
    """Replace each value where it is written, and add a new one under `metrics`."""
    before = read_note(text, on).day if text else Day()
    if not Frontmatter(text).body:
        head = f"---\ndate: {on}\nmetrics:\nvertical: {as_yaml(vertical)}\n---\n"
        text = head.replace("\n", newline_of(text)) + text
    front = Frontmatter(text)
    fields = [(name, field) for field in find_fields(text, front) if (name := _metric_of(field))]

    edits: list[Edit] = []
    additions = []
    for name, value in values.items():
        if before.holds(name, value):
            continue
        places = [field for metric, field in fields if same_metric(name, [metric])]
        edits += [_rewrite(text, field, name, value) for field in places]
        fitting = [field for field in places if field.place != "checkbox" or value in (0, 1)]
        if value is not None and not fitting:
            additions.append(f"{as_yaml(name)}: {_written(name, value)}")
    text = _add(_apply(text, edits), additions)
    _verify(before, text, on, values)
    return text


def _metric_of(field: Field) -> str | None:
    try:
        if measurement := read_field(field):
            return measurement.name
        return None if read_value(field.key, field.text) else field.key  # A blank can be filled in.
    except RecordError:
        is_theirs = field.place != "metrics" and not field.starts_with_a_number
        return None if is_theirs and not split_name(field.key).unit else field.key


def _rewrite(text: str, field: Field, name: str, value: Decimal | None) -> Edit:
    start, end = field.span
    if field.place == "checkbox":  # A dash marks a box as cancelled, and is not read.
        return start, end, "x" if value == 1 else " " if value == 0 else "-"
    if value in (0, 1) and (pair := _YES_AND_NO.get(field.text.lower())):
        return start, end, pair[value == 0]
    end = start + len(text[start:end].rstrip())
    if value is None:
        first, last = text.rfind("\n", 0, start) + 1, text.find("\n", end) + 1
        alone = "{" not in text[first:start] and not text[end:last].strip()
        return (first, last, "") if field.place == "metrics" and alone else (start, end, "")
    unit = split_name(name).unit
    suffix = f" {unit.symbol}" if unit and unit is not split_name(field.key).unit else ""
    suffix = " meters" if suffix == " m" else suffix  # A bare m may be read as minutes.
    space = " " if text[start - 1] == ":" and not field.text else ""
    written = _written(name, value, suffix, in_yaml=field.place in ("metrics", "top"))
    return start, end, written.replace(" ", "") if field.place == "tag" else space + written


def _written(name: str, value: Decimal, suffix: str = "", *, in_yaml: bool = True) -> str:
    if not isinstance(value, TimeOfDay):
        return shown(value) + suffix
    clock = time.fromisoformat(shown(value))
    # Without am or pm, a time is read back as one only under a name that suggests it.
    if usual_kind(name) == "time_of_day" or split_name(name).unit:
        return f'"{shown(value)}"' if in_yaml else shown(value)
    return f"{clock.hour % 12 or 12}:{clock.minute:02} {'am' if clock.hour < 12 else 'pm'}"


def _apply(text: str, edits: list[Edit]) -> str:
    for start, end, new in sorted(set(edits), reverse=True):
        text = text[:start] + new + text[end:]
    return text


def _add(text: str, entries: list[str]) -> str:
    if not entries:
        return text
    front, newline = Frontmatter(text), newline_of(text)

    def lines(at: int, indent: str, heading: str = "") -> Edit:
        return at, at, heading + "".join(indent + entry + newline for entry in entries)

    if not (found := top_level(front, "metrics")):
        return _apply(text, [lines(front.end, "  ", f"metrics:{newline}")])
    key, metrics = found
    start, end = front.span(metrics)
    if not isinstance(metrics, MappingNode) or not metrics.value:
        below = text.index("\n", max(front.span(key)[1], end - 1)) + 1
        blank = len(text[:start].rstrip(" ")) if end > start else start
        return _apply(text, [(blank, end, ""), lines(below, "  ")])
    last = len(text[: front.span(metrics.value[-1][1])[1]].rstrip())
    if metrics.flow_style:
        return _apply(text, [(last, last, "".join(f", {entry}" for entry in entries))])
    first = front.span(metrics.value[0][0])[0]
    indent = text[text.rfind("\n", 0, first) + 1 : first]
    return _apply(text, [lines(text.index("\n", last) + 1, indent)])


def _verify(before: Day, text: str, on: date, values: Mapping[str, Decimal | None]) -> None:
    """Read the edited note back, because YAML forms such as aliases let an edit reach too far."""
    kept = {
        name: value
        for name, value in before.values.items()
        if not any(same_metric(changed, [name]) for changed in values)
    }
    try:
        after = read_note(text, on).day
    except RecordError as error:
        raise RecordError(f"the change would make it unreadable: {error}") from None
    for name, value in values.items():
        # Under a key in another unit, a value comes back rounded, so only its presence is checked.
        present = bool(same_metric(name, after.values))
        if present != (value is not None) or after.values.get(name, value) != value:
            raise RecordError(f"{name} is written in a form that cannot be changed safely")
    if not kept.items() <= after.values.items():
        raise RecordError("its frontmatter is written in a form that cannot be changed safely")
