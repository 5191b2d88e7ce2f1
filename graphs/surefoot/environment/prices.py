"""The form of `SUREFOOT_PRICES`: a JSON object of model names and their prices."""

import json
from collections.abc import Container
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field

_Dollars = Annotated[float, Field(ge=0, allow_inf_nan=False)]


class Price(BaseModel):
    """US dollars for a million tokens. The cache's prices are `input` unless they are given."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    input: _Dollars
    output: _Dollars
    cached: _Dollars | None = None
    cache_write: _Dollars | None = None

    def of(self, fresh: int, cached: int, written: int, output: int) -> float:
        parts = [(fresh, self.input), (cached, self.cached), (written, self.cache_write)]
        sent = sum(count * (self.input if each is None else each) for count, each in parts)
        return (sent + output * self.output) / 1_000_000


def price_pairs(text: str, providers: Container[str]) -> list[tuple[str, Any]]:
    """A model may be named as in settings, with one of these `providers` in front."""
    try:
        given = json.loads(text)
    except ValueError:
        given = None
    if not isinstance(given, dict):
        raise ValueError('expected JSON such as {"my-model": {"input": 0.5, "output": 1.5}}')
    return [
        (name.partition(":")[2] if name.partition(":")[0] in providers else name, price)
        for name, price in given.items()
    ]
