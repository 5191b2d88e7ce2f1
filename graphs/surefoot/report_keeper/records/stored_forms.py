"""Entries as plain data, which is how both stores keep them."""

from decimal import Decimal
from typing import Annotated, Any

from pydantic import BaseModel, PlainValidator

from surefoot.report_keeper.records.days import Entry
from surefoot.report_keeper.records.kinds import from_shown, shown

StoredValue = Annotated[Decimal, PlainValidator(lambda value: from_shown(str(value)))]


class StoredEntry(BaseModel):
    time: str = ""
    values: dict[str, StoredValue] = {}
    note: str = ""

    def entry(self) -> Entry:
        # PostgreSQL reorders an object's keys, so the order of an entry's values is not kept.
        return Entry(dict(sorted(self.values.items())), self.note, self.time)


def entry_data(entry: Entry) -> dict[str, Any]:
    values = {name: shown(value) for name, value in sorted(entry.values.items())}
    data = {"time": entry.time, "values": values, "note": entry.note}
    return {key: value for key, value in data.items() if value}
