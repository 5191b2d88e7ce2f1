"""The one reader of CSV files. An app's layout and the command's options steer it."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from datetime import date
from decimal import Decimal
from typing import get_args

from surefoot.common.encoding import NotText, decode
from surefoot.quantities import units
from surefoot.quantities.numbers import DecimalMark
from surefoot.quantities.units import HOURS, MINUTES, SECONDS, Unit
from surefoot.report_keeper.records.kinds import Kind, Pair
from surefoot.report_keeper.records.limits import MAX_SHEET_BYTES, RecordError, quoted
from surefoot.report_keeper.records.metrics import PACE, suggested_kind
from surefoot.report_keeper.records.names import checked_name, guessed_unit, split_name, with_unit
from surefoot.report_keeper.records.units import METRIC_UNITS, any_unit, find_unit
from surefoot.report_keeper.records.values import NotANumber, Reading, is_blank, read_as
from surefoot.report_keeper.sheets import apple_health, conventions, layouts
from surefoot.report_keeper.sheets.columns import Source, choose_columns
from surefoot.report_keeper.sheets.export import unescape_formula
from surefoot.report_keeper.sheets.layouts import is_titled
from surefoot.report_keeper.sheets.sheet import Item, Options, Sheet, Value
from surefoot.report_keeper.sheets.table import Row, Table, find_tables

StoredKind = Callable[[str, str], Kind | None]
"""This gives the kind that a vertical already keeps a metric as."""

_KINDS: dict[str, Kind] = {kind: kind for kind in get_args(Kind)}
_SWALLOWED_ROW = re.compile(r"\n\d+[-/.]\d+[-/.]\d+[^\n]{0,12}[,;\t|]")
# A scale writes 0 for what it could not measure, such as body fat through socks.
_NEVER_ZERO = re.compile(
    r"(body)?(weight|height|fat(rate|mass)?|waterrate)|bmi|bmr|(muscle|bone)(mass|rate)|heartrate"
    r"|体重|身高|体脂率?|脂肪率|肌肉[量率]|骨量|水分率?|心率|基础代谢率?"
)
_ZERO = re.compile(r"0(?:[.,]0+)? ?\D*")
_STOPWATCH = re.compile(r"(?:(\d{1,4}):)?(\d{1,3}):([0-5]\d(?:[.,]\d{1,9})?)")
_AMOUNT = re.compile(r"distance|duration|距离|里程|时长|热量", re.IGNORECASE)
_LONGEST_GROUP = 48


def read_sheet(data: bytes, options: Options, stored_kind: StoredKind) -> Sheet:
    sheet = Sheet()
    tables = find_tables(_text(data, options.encoding), options, sheet.notices)
    sheet.apps = list(dict.fromkeys(table.layout.app for table in tables if table.layout.app))
    if options.app and options.app.lower() != "none" and not sheet.apps:
        raise RecordError(f"it is in no layout of {quoted(options.app)}; leave out --app")
    if not options.vertical and not all("vertical" in table.roles for table in tables):
        raise RecordError("it has no vertical column; name one with --vertical")
    if tables[0].layout is layouts.APPLE_HEALTH:
        header = [title[:1].lower() + title[1:] for title in tables[0].header]
        records = ((row.line, dict(zip(header, row.cells, strict=False))) for row in tables[0].rows)
        return apple_health.read_records(records, options)

    titles = [title for table in tables for title in table.header if title]
    for wanted in options.columns:
        if not any(is_titled(title, wanted) for title in titles):
            known = ", ".join(map(quoted, titles[:50]))
            raise RecordError(f"it has no column {quoted(wanted)}; its columns are {known}")
    tables = [replace(table, rows=_wanted_rows(table, options, sheet)) for table in tables]
    stamps = [row[table.roles["date"]] for table in tables for row in table.rows]
    if any(stamp.endswith("Z") for stamp in stamps):
        sheet.notices.append("its times are in UTC, and were kept so; --timezone converts them")
    dates = conventions.read_dates(stamps, options.date_order)
    readers = [_TableReader(table, dates, options, sheet, stored_kind) for table in tables]
    overall = conventions.decimal_mark(text for reader in readers for *_, text in reader.cells)
    for reader in readers:
        sheet.items += reader.items(overall)
    return sheet


def _text(data: bytes, encoding: str | None) -> str:
    if len(data) > MAX_SHEET_BYTES:
        raise RecordError(f"it is over the limit of {MAX_SHEET_BYTES // 2**20} MiB; split it")
    if data.startswith(b"\xd0\xcf\x11\xe0"):
        raise RecordError("it is a workbook; save it as CSV")
    try:
        return data.decode(encoding) if encoding else decode(data)[0]
    except NotText as error:
        raise RecordError(f"{error}, or pass --encoding") from None
    except (LookupError, UnicodeError) as error:
        raise RecordError(f"it cannot be read as {encoding}: {error}") from None


def _wanted_rows(table: Table, options: Options, sheet: Sheet) -> list[Row]:
    """Apply `--only`, and complete each date by its year column and `--timezone`."""
    rows, at = table.rows, table.roles["date"]
    for wanted, text in options.only.items():
        for column in (c for c, title in enumerate(table.header) if is_titled(title, wanted)):
            rows = [row for row in rows if row[column].casefold() == text.casefold()]
    if left := len(table.rows) - len(rows):
        sheet.notices.append(f"--only left out {left} of {len(table.rows)} rows")
    for row in rows:
        if row[at]:
            row.cells[at] = conventions.in_zone(
                f"{row[at]} {row[table.roles.get('year')]}".strip(), options.timezone
            )
    return rows


@dataclass
class _TableReader:
    table: Table
    dates: dict[str, date]
    options: Options
    sheet: Sheet
    stored_kind: StoredKind
    cells: list[tuple[Row, Source, str, str]] = field(init=False)
    """Each cell that has a value is here with its metric's name and its text."""

    def __post_init__(self) -> None:
        self.rows, person = list(self._dated_rows()), self.table.roles.get("person")
        if len(people := sorted({row[person] for row in self.rows} - {""})) > 1:
            option = quoted(f"{self.table.header[person or 0]}={people[0]}")
            names = ", ".join(map(quoted, people[:5]))
            raise RecordError(f"it holds more than one person ({names}); choose: --only {option}")
        sources, self.notes = choose_columns(self.table, self.rows, self.options, self.sheet)
        self.is_long = any(source.metric.name == "{group}" for source in sources)
        self.cells = [cell for source in sources for cell in self._cells(source)]

    def items(self, overall: DecimalMark | None) -> list[Item]:
        texts = defaultdict(list)
        for _, _, name, text in self.cells:
            texts[name].append(text)
        marks = {name: conventions.decimal_mark(own) or overall for name, own in texts.items()}
        kinds = {name: _likely_kind(name, own) for name, own in texts.items()}
        values: dict[int, list[Value]] = defaultdict(list)
        for row, source, name, text in self.cells:
            try:
                if value := self._value(row, source, name, text, marks[name]):
                    values[row.line].append(value._replace(kind=value.kind or kinds[name]))
            except RecordError as error:
                title = name if self.is_long else source.title
                advice = _advice(error, source, text)
                self.sheet.problems.append(f"line {row.line}, {quoted(title)}: {error}{advice}")
        items = [self._item(row, values[row.line]) for row in self.rows]
        items = [item for item in items if item.values or item.note]
        if self.table.layout.lists_events or (not self.is_long and self._lists_events(items)):
            return [item._replace(is_event=True) for item in items]
        return items

    def _dated_rows(self) -> Iterator[Row]:
        table = self.table
        for row in table.rows:
            written, filled = row[table.roles["date"]], [cell for cell in row.cells if cell]
            if any(row.cells[len(table.header) :]):
                cause = (
                    f"it has more cells than the header; quote any that hold {table.separator!r}"
                )
            elif any(_SWALLOWED_ROW.search(cell) for cell in filled):
                cause = "a quote that is not closed takes in the lines after it"
            elif written in self.dates:
                yield row
                continue
            elif not any(cell[:1].isdigit() for cell in filled):
                self.sheet.notices.append(f"line {row.line} has no date or value; passed over")
                continue
            else:
                cause = f"{quoted(written)} is not a real date" if written else "it has no date"
            self.sheet.problems.append(f"line {row.line}: {cause}")

    def _cells(self, source: Source) -> Iterator[tuple[Row, Source, str, str]]:
        metric, parts = source.metric, split_name(source.metric.name)
        codes = {**metric.codes, **self.options.values}
        never_zero = self.table.layout.zero_is_blank or (
            _NEVER_ZERO.fullmatch(parts.folded) and parts.unit is not METRIC_UNITS["g"]
        )
        passed_over: Counter[str] = Counter()
        for row in self.rows:
            text = codes.get((cell := row[source.column]).lower(), cell)
            if cell and not text:
                passed_over[cell] += 1
            elif never_zero and _ZERO.fullmatch(text):
                passed_over["0"] += 1
            elif not is_blank(text):
                group = self._group(row) or ("" if self.is_long else "other")
                group = group if self.is_long else "_".join(group[:_LONGEST_GROUP].split())
                yield row, source, metric.name.replace("{group}", group), text
        self.sheet.notices += [
            f"{quoted(source.title)} is {cell} in {count} rows: taken as not measured"
            for cell, count in passed_over.items()
        ]

    def _group(self, row: Row) -> str:
        return unescape_formula(row[self.table.roles.get("split")])

    def _vertical(self, row: Row) -> str:
        named = unescape_formula(row[self.table.roles.get("vertical")])
        return named or self.options.vertical or ""

    def _value(
        self, row: Row, source: Source, name: str, text: str, mark: DecimalMark | None
    ) -> Value | None:
        metric, roles, unit = source.metric, self.table.roles, source.unit
        name, mark = checked_name(name, "metric"), self.options.decimal or mark
        # Where commas part the cells, a point is a decimal point. Elsewhere it may mark thousands.
        is_unclear = not mark and (self.table.separator != "," or "," in text)
        if is_unclear and conventions.could_be_thousands(text):
            raise RecordError(f"{quoted(text)} is ambiguous; pass --decimal . or --decimal ,")
        if metric.in_other_units and re.search(metric.in_other_units, self._group(row), re.I):
            unit = None
        said = row[roles.get("unit")] or self.table.unit if source.takes_unit_column else ""
        kind, basis = metric.kind, source.basis
        if exported := _KINDS.get(row[roles.get("kind")]):
            kind, basis, unit = exported, "app", any_unit(said)
        else:
            text = f"{text} {said}".strip()
        expected = kind or self.stored_kind(self._vertical(row), name)
        if not expected and self.is_long and not guessed_unit(name):
            expected = "time_of_day" if re.fullmatch(r"([01]\d|2[0-3]):\d\d", text) else None
        if not (reading := _read(name, text, mark, expected, unit)):
            return None
        name, amount, shown, unit = reading
        if metric.divisor != 1:
            amount /= metric.divisor
        ending = split_name(name).unit
        if unit and ending and unit.dimension == ending.dimension:
            amount, unit = units.convert(amount, unit, ending), None
        elif unit and not exported and not guessed_unit(name) and find_unit(unit.symbol):
            name, unit = with_unit(name, unit), None
        # Apps write floats, such as 71.80000305.
        is_as_written = amount is reading.value and ":" not in text and not self.table.layout.app
        return Value(source.title, name, amount, unit, kind or shown, basis, is_as_written)

    def _item(self, row: Row, values: list[Value]) -> Item:
        roles, merged = self.table.roles, dict[str, Value]()
        for value in values:
            first = merged.setdefault(value.name, value)
            if first is value:
                continue
            if value.kind == "total" and value.basis != "cells":
                merged[value.name] = first._replace(amount=first.amount + value.amount)
            elif value.kind == "pair" and not isinstance(first.amount, Pair):
                merged[value.name] = first._replace(amount=Pair(first.amount, value.amount))
            elif first.amount != value.amount:
                self.sheet.problems.append(
                    f"line {row.line}: two columns give {value.name}; pass --rename or --sum"
                )
            if value.column != first.column:
                self.sheet.columns[value.column] = f"joined with {quoted(first.column)}"
        halves = [n for n, v in merged.items() if v.kind == "pair" and type(v.amount) is Decimal]
        for name in halves:
            del merged[name]
            self.sheet.notices.append(f"line {row.line}: {name} lacks a number; passed over")
        texts = [row[column].replace("<br>", "\n") for column in self.notes]
        texts = [text for text in ("" if self.is_long else self._group(row), *texts) if text]
        note = " · ".join(text for text in dict.fromkeys(texts) if not is_blank(text))
        written = row[roles["date"]]
        time = conventions.seconds_into_day(row[roles.get("time")] or written)
        on = self.dates[written]
        return Item(row.line, self._vertical(row), on, tuple(merged.values()), time, note)

    def _lists_events(self, items: list[Item]) -> bool:
        """Tell whether an option says that rows add up, or some day's rows differ in text."""
        notes = {(item.vertical, item.date, item.note) for item in items if item.note}
        days = {(vertical, on) for vertical, on, _ in notes}
        return "total" in self.options.kinds.values() or len(notes) > len(days)


def _likely_kind(name: str, texts: list[str]) -> Kind | None:
    """Guess the kind of a column whose title has no unit, and suggests no kind in chat."""
    if suggested_kind(name, guessed_unit(name)):
        return None
    unit = any_unit(name) if len(name) > 1 else None  # The title may be only a unit, as `kcal` is.
    if _AMOUNT.search(name) or (unit and suggested_kind("", unit) == "total"):
        return "total"
    return "habit" if len(texts) > 1 and set(texts) <= {"0", "1"} else None


def _read(
    name: str, text: str, mark: DecimalMark | None, kind: Kind | None, unit: Unit | None
) -> Reading | None:
    """Read a cell whose bare numbers are in `unit`. A stopwatch time is left unrounded."""
    own, clock = unit or guessed_unit(name), _STOPWATCH.fullmatch(text)
    is_duration = (kind or suggested_kind(name, own)) != "time_of_day" and not PACE.search(name)
    is_clear = clock and (clock[1] or unit is MINUTES)
    if clock and is_clear and is_duration and (own or HOURS).dimension == "time":
        hours, minutes, seconds = (Decimal(part.replace(",", ".")) for part in clock.groups("0"))
        amount = units.convert(3600 * hours + 60 * minutes + seconds, SECONDS, own or HOURS)
        return Reading(name, amount, unit=own or HOURS)
    reading = read_as(name, text, mark, kind=kind, unit=unit, may_overrule=not unit)
    if reading and unit and reading.kind != "time_of_day":
        return reading._replace(unit=unit)
    return reading


def _advice(error: RecordError, source: Source, text: str) -> str:
    """Name the option that settles a cell."""
    if "--" in str(error):
        return ""
    if ":" in text and "ambiguous" in str(error):
        return f", or pass --unit {quoted(f'{source.title}=min')}"
    if isinstance(error, NotANumber):
        return f"; pass --value {quoted(f'{text}=NUMBER')} or --skip {quoted(source.title)}"
    return f"; pass --rename, --unit or --skip for {quoted(source.title)}"
