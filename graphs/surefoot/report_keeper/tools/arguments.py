"""The arguments of a save, in the forms that models write them. A refusal costs a model call."""

import json
from contextlib import suppress
from datetime import date, timedelta
from typing import Annotated

from pydantic import BeforeValidator, StrictBool, StrictFloat, WithJsonSchema

from surefoot.report_keeper.records.values import read_date

_DAYS_AGO = {"today": 0, "今天": 0, "今日": 0, "yesterday": 1, "昨天": 1, "昨日": 1, "前天": 2}


def read_day(text: str, today: date) -> date:
    age = _DAYS_AGO.get(text.strip().lower())
    return read_date(text) if age is None else today - timedelta(age)


def _with_its_unit(value: object) -> object:
    if isinstance(value, dict) and {"value"} <= value.keys() <= {"value", "unit"}:
        number, unit = value["value"], value.get("unit")
        return f"{number} {unit}" if unit and number is not None else number
    return value


def _decoded(metrics: object) -> object:
    if isinstance(metrics, str):
        with suppress(ValueError, RecursionError):
            return json.loads(metrics)
    return {} if metrics is None else metrics


def _as_text(prose: object) -> object:
    if isinstance(prose, list) and all(isinstance(item, str) for item in prose):
        return "\n".join(f"- {item}" for item in prose)
    return "" if prose is None else prose


def unless_blank(given: object) -> object:
    """Take the words with which a model fills an argument that it does not need as no value."""
    is_blank = isinstance(given, str) and given.strip().lower() in ("", "null", "none", "n/a")
    return None if is_blank else given


def _as_words(given: object) -> object:
    if isinstance(given, list):
        return ", ".join(map(str, given))
    is_words = isinstance(given, str | int | float)
    return "" if unless_blank(given) is None else str(given).strip() if is_words else given


def _as_phrase(given: object) -> str:
    """Take `{"at_most": 2000, "per": "week"}` for "at most 2000 per week", and null for none."""
    if not isinstance(given, dict):
        return "none" if given is None else str(given)
    spoken = ("at_least", "at_most", "target", "per")
    return " ".join(
        f"{key} {value}" if key in spoken else str(value) for key, value in given.items()
    )


_Value = Annotated[
    StrictBool | StrictFloat | str | None,
    BeforeValidator(_with_its_unit),
    WithJsonSchema({"type": ["number", "string"]}),
]
Date = Annotated[str, "YYYY-MM-DD"]
Metrics = Annotated[
    dict[str, _Value],
    'As said: 71.8, "3 miles", "11:30 pm", "121/79", "yes". "+3" adds to the day; 3 replaces.',
    BeforeValidator(_decoded),
]
_Phrases = Annotated[
    dict[str, Annotated[str, BeforeValidator(_as_phrase)]], BeforeValidator(_decoded)
]
Goals = Annotated[_Phrases, 'By metric: "at most 2000", "at least 3 a week", "70", "none"']
Kinds = Annotated[
    _Phrases, "To correct a metric: level|total|peak|time_of_day|habit|rating|pair, unit"
]
Phrase = Annotated[str, BeforeValidator(_as_words)]
Prose = Annotated[str, BeforeValidator(_as_text)]
