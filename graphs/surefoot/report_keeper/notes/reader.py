"""Reading one daily report."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import date
from decimal import Decimal
from typing import NamedTuple

from surefoot.quantities.dates import date_readings
from surefoot.report_keeper.notes.blocks import (
    find_block,
    unescape,
    was_edited,
    without_blocks,
    without_markers,
)
from surefoot.report_keeper.notes.entries import with_entries
from surefoot.report_keeper.notes.fields import Field, find_fields, top_level
from surefoot.report_keeper.notes.frontmatter import Frontmatter
from surefoot.report_keeper.notes.sections import Extent, find_sections
from surefoot.report_keeper.records.days import Day
from surefoot.report_keeper.records.kinds import Kind, shown
from surefoot.report_keeper.records.limits import MAX_METRICS_A_DAY, RecordError, quoted
from surefoot.report_keeper.records.metrics import usual_kind
from surefoot.report_keeper.records.names import (
    checked_name,
    guessed_unit,
    is_one_metric,
    split_name,
)
from surefoot.report_keeper.records.units import convert
from surefoot.report_keeper.records.values import (
    Measurement,
    NotANumber,
    Reading,
    is_blank,
    read_as,
)

_TABLE_BODY = re.compile(r"^\|[-:| ]+\r?\n((?:\|.*\n)*)", re.MULTILINE)
_ROW = re.compile(r"^\|([^|\n]*)\|([^|\n]*)\|", re.MULTILINE)
_CLOCK = re.compile(r"(?:[01]\d|2[0-3]):[0-5]\d")
# Under any other name, `12:30` is a time of day.
_LASTS = re.compile(
    r"^(?:total.?)?sleep(?:.?time)?$|slept|asleep$|duration|length|hours|spent|screen|fast|work$"
    r"|pace|run|walk|exercise|workout|study|reading|focus|时长|用时|睡眠|配速",
    re.IGNORECASE,
)


@dataclass(frozen=True, slots=True)
class Note:
    day: Day
    problems: tuple[str, ...] = ()
    """Each problem names a value that was left out, and says why. The rest of the day is sound."""
    stamp: str | None = None
    """This is a checksum of the records behind its figures, or `None` if code wrote none."""
    non_numeric: tuple[str, ...] = ()
    """These keys have words around a number. That is a mistake only if the key is a metric."""
    kinds: tuple[tuple[str, Kind], ...] = ()
    """These are the kinds that values showed by their form."""


def read_note(text: str, on: date) -> Note:
    """Read the report of the day `on`, raising a `RecordError` if none of it can be trusted."""
    front = Frontmatter(text)
    _check_date(front, on)
    values, unclear, problems, non_numeric, kinds = _values(list(find_fields(text, front)))
    if len(values) > MAX_METRICS_A_DAY:
        raise RecordError(f"it has {len(values)} metrics, and a day holds {MAX_METRICS_A_DAY}")

    sections = find_sections(text, front.body)

    def prose(name: str) -> str:
        if extent := sections.get(name):
            return unescape(without_markers(text[extent.start : extent.end]))
        block = find_block(text, name)
        return unescape(without_markers(block["content"])) if block else ""

    log, trends = find_block(text, "replaced"), find_block(text, "trends")
    lines = log["content"].splitlines() if log else []
    replaced = tuple(unescape(line[2:]) for line in lines if line.startswith("- "))
    for name, typed, kept in _typed_into_table(text, values):
        counts = f"the frontmatter's {kept} counts" if kept else "only the frontmatter counts"
        problems.append(f"{quoted(name)} is {quoted(typed)} in the table, but {counts}")
        # The next write redraws the table, so the typed value is kept here.
        replaced += (f"{name}: {typed} → {kept or '∅'}",)
    day = Day(
        values, prose("assessment"), prose("recommendations"), replaced, non_numeric | unclear
    )
    day = replace(with_entries(day, front), text=_own_text(text, front.body, sections))
    stamp = trends["stamp"] if trends else None
    return Note(day, tuple(problems), stamp, tuple(non_numeric), tuple(kinds.items()))


def read_field(field: Field) -> Reading | None:
    """Read a field's value. A blank gives `None`, as does the person's text, like `mood: fine`."""
    is_metric = field.place == "metrics" or split_name(field.key).unit
    is_a_time = not is_metric and _CLOCK.fullmatch(field.text) and not _LASTS.search(field.key)
    try:
        if field.place == "checkbox":  # In "Walk 30 min", the ending is not the value's unit.
            name = f"{field.key} done" if guessed_unit(field.key) else field.key
            return read_as(checked_name(name, "metric"), field.text)
        reading = read_as(field.key, field.text, kind="time_of_day" if is_a_time else None)
    except NotANumber:
        if is_metric:
            raise
        return None
    # Elsewhere, `due: 25/12` is text, unless the name suggests a pair.
    if not reading or (reading.kind == "pair" != usual_kind(field.key) and not is_metric):
        return None
    checked_name(field.key, "metric")
    return reading


def _own_text(text: str, body: int, sections: dict[str, Extent]) -> str:
    parts, at = [], body
    for name, extent in sorted(sections.items(), key=lambda pair: pair[1]):
        parts.append(text[at : extent.heading])
        at = extent.start if name in ("data", "trends") else extent.end
    return unescape(without_blocks("".join(parts) + text[at:]))


def _check_date(front: Frontmatter, on: date) -> None:
    _, node = top_level(front, "date") or (None, None)
    if node is None or node.value in ("", on.isoformat()):
        return
    if not isinstance(node.value, str) or not (readings := date_readings(node.value)):
        written = node.value if isinstance(node.value, str) else "[…]"
        raise RecordError(f"its date {quoted(written)} is not a real date")
    if on not in readings.values():
        raise RecordError(f"its date {quoted(node.value)} is at odds with its file name")


def _typed_into_table(text: str, values: dict[str, Decimal]) -> Iterator[tuple[str, str, str]]:
    """Yield each table row that differs from the frontmatter, with the frontmatter's value."""
    if not (table := find_block(text, "data")) or not was_edited(table):
        return
    body = _TABLE_BODY.search(table["content"])
    for cell, typed in _ROW.findall(body[1] if body else ""):
        name, typed = unescape(cell.strip()), typed.strip()
        held = (
            shown(convert(value, split_name(other).unit, split_name(name).unit))
            for other, value in values.items()
            if is_one_metric(name, other)
        )
        kept = next(held, "")
        if typed.replace("−", "-") != kept and (kept or not is_blank(typed)):
            yield name, typed, kept


class _Values(NamedTuple):
    values: dict[str, Decimal]
    unclear: dict[str, str]
    problems: list[str]
    non_numeric: dict[str, str]
    kinds: dict[str, Kind]


def _values(fields: list[Field]) -> _Values:
    unclear: dict[str, str] = {}
    non_numeric = {}
    kinds: dict[str, Kind] = {}
    problems = []
    metrics: dict[object, list[tuple[Measurement, str]]] = defaultdict(list)
    for field in fields:
        try:
            if reading := read_field(field):
                if reading.kind in ("habit", "rating"):
                    kinds[reading.name] = reading.kind
                measurement = Measurement(reading.name, reading.value)
                metrics[split_name(measurement.name).identity].append((measurement, field.text))
            elif field.starts_with_a_number:
                non_numeric[field.key] = field.text
        except RecordError as error:
            unclear[field.key] = field.text
            problems.append(f"{quoted(field.key)}: {error}")

    values = {}
    for mentions in metrics.values():
        name, value = mentions[0][0]
        if name in unclear or (len(mentions) > 1 and not _agree([m for m, _ in mentions])):
            written = [text for _, text in mentions] + ([unclear[name]] if name in unclear else [])
            unclear[name] = " / ".join(written)
            problems.append(
                f"{quoted(name)} is repeated, as {' and '.join(map(quoted, written[:5]))}"
            )
        else:
            values[name] = value
    return _Values(values, unclear, problems, non_numeric, kinds)


def _agree(measurements: list[Measurement]) -> bool:
    unit = split_name(measurements[0].name).unit
    return len({convert(value, split_name(name).unit, unit) for name, value in measurements}) == 1
