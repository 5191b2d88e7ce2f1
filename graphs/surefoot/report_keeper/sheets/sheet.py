"""What an import is told, and what it finds in a file."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import date
from decimal import Decimal
from typing import Literal, NamedTuple
from zoneinfo import ZoneInfo

from surefoot.quantities.dates import DateOrder
from surefoot.quantities.numbers import DecimalMark
from surefoot.quantities.units import Unit
from surefoot.report_keeper.records.kinds import Kind

Basis = Literal["cells", "app", "option"]


@dataclass(frozen=True)
class Options:
    """The command's options. Each mapping is keyed by a column's title, except `values`."""

    vertical: str | None = None
    """Rows that name no vertical go to this one."""
    date_order: DateOrder | None = None
    decimal: DecimalMark | None = None
    encoding: str | None = None
    app: str | None = None
    date_column: str | None = None
    split: str | None = None
    timezone: ZoneInfo | None = None
    skip: tuple[str, ...] = ()
    rename: Mapping[str, str] = field(default_factory=dict)
    kinds: Mapping[str, Kind] = field(default_factory=dict)
    units: Mapping[str, Unit] = field(default_factory=dict)
    only: Mapping[str, str] = field(default_factory=dict)
    values: Mapping[str, str] = field(default_factory=dict)
    """Each maps a word in a cell to the value that it stands for."""

    @property
    def columns(self) -> list[str]:
        """List every column that an option names."""
        named = [self.date_column, self.split, *self.skip, *self.rename, *self.kinds, *self.units]
        return [title for title in (*named, *self.only) if title]


class Value(NamedTuple):
    column: str
    name: str
    amount: Decimal
    """It is not rounded yet, so that three times 20 minutes can add up to one hour."""
    unit: Unit | None = None
    """This is set if the name does not end in the amount's unit."""
    kind: Kind | None = None
    basis: Basis = "cells"
    """This says where the kind comes from."""
    is_as_written: bool = False
    """A person wrote these digits, so all of them are kept."""


class Item(NamedTuple):
    """A row of a sheet, or a day or a workout from Apple Health."""

    line: int
    vertical: str
    date: date
    values: tuple[Value, ...]
    time: int | None = None
    """This counts seconds from midnight."""
    note: str = ""
    is_event: bool = False
    """The file lists things that happened, such as meals, so a day's rows add up."""


@dataclass
class Sheet:
    items: list[Item] = field(default_factory=list)
    apps: list[str] = field(default_factory=list)
    columns: dict[str, str] = field(default_factory=dict)
    """This says what each column is for. The plan adds the metrics that it became."""
    problems: list[str] = field(default_factory=list)
    """Each problem names a value that cannot be imported."""
    notices: list[str] = field(default_factory=list)
    """Each notice names something that was passed over, or a choice that an option can change."""
