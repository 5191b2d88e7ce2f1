"""Reading the options of `surefoot reports import` that say how columns are read."""

import re
from collections.abc import Iterable
from dataclasses import replace
from typing import get_args
from zoneinfo import ZoneInfo

from surefoot.cli.output import fail
from surefoot.quantities.units import Unit
from surefoot.report_keeper.records.kinds import Kind
from surefoot.report_keeper.records.units import any_unit
from surefoot.report_keeper.sheets.sheet import Options

Texts = list[str] | None

_KINDS: dict[str, Kind] = {kind: kind for kind in get_args(Kind)}


def with_columns(
    options: Options,
    *,
    rename: Texts,
    skip: Texts,
    sums: Texts,
    kinds: Texts,
    units: Texts,
    values: Texts,
    only: Texts,
    timezone: str | None,
) -> Options:
    names = _pairs("--rename", "COLUMN=NAME", rename)
    chosen = {title: _kind(kind) for title, kind in _pairs("--kind", "COLUMN=KIND", kinds).items()}
    for text in sums or ():
        name, joins, titles = text.partition("=")
        for title in map(str.strip, titles.split("+") if joins else [name]):
            chosen[title] = "total"
            names |= {title: name.strip()} if joins else {}
    return replace(
        options,
        rename=names,
        skip=tuple(skip or ()),
        kinds=chosen,
        units={title: _unit(one) for title, one in _pairs("--unit", "COLUMN=UNIT", units).items()},
        values={word.lower(): x for word, x in _pairs("--value", "WORD=NUMBER", values).items()},
        only=_pairs("--only", "COLUMN=TEXT", only),
        timezone=_zone(timezone) if timezone else None,
    )


def _pairs(option: str, form: str, texts: Iterable[str] | None) -> dict[str, str]:
    pairs = {}
    for text in texts or ():
        if not (match := re.fullmatch(r"(.+)=(.*)", text)):
            fail(f"{option} takes {form}, not {text!r}")
        pairs[match[1].strip()] = match[2].strip()
    return pairs


def _kind(text: str) -> Kind:
    kind = _KINDS.get(re.sub("[ -]", "_", text.lower()))
    return kind or fail(f"--kind takes {', '.join(_KINDS)}, not {text!r}")


def _unit(text: str) -> Unit:
    return any_unit(text) or fail(f"--unit takes a unit such as kg, km, min or ml, not {text!r}")


def _zone(name: str) -> ZoneInfo:
    try:
        return ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        fail(f"--timezone takes a name such as Europe/Paris, not {name!r}")
