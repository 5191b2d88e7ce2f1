"""Which calls wait for a person, and for whom. A rule is plain data: nothing in it is evaluated."""

import math
import operator
from collections.abc import Iterable, Iterator, Sequence
from typing import Annotated, Any, Self

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    StrictBool,
    StrictFloat,
    StrictInt,
    StrictStr,
    StringConstraints,
    model_validator,
)

from surefoot.tools.names import refers_to

EACH = "*"
"""In a path, this stands for each item of a list."""

_BOUNDS = {"gt": operator.gt, "gte": operator.ge, "lt": operator.lt, "lte": operator.le}
_PLAIN = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, serialize_by_alias=True)

_Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=100)]
_STORABLE = Field(ge=-(2**63), le=2**63 - 1)  # a checkpoint holds no larger whole number
_Number = Annotated[StrictInt, _STORABLE] | Annotated[StrictFloat, _STORABLE]
_Value = StrictBool | _Number | StrictStr
_Values = Annotated[list[_Value], Field(min_length=1, max_length=1000)]


class Comparison(BaseModel):
    """What an argument is compared with. All the comparisons that are given have to hold."""

    model_config = _PLAIN

    gt: _Number | None = Field(None, description="It is over this.")
    gte: _Number | None = Field(None, description="It is this or more.")
    lt: _Number | None = Field(None, description="It is under this.")
    lte: _Number | None = Field(None, description="It is this or less.")
    eq: _Value | None = Field(None, description="It is this, in upper or lower case.")
    ne: _Value | None = Field(None, description="It is not exactly this.")
    among: _Values | None = Field(None, alias="in", description="It is one of these, in any case.")
    not_in: _Values | None = Field(None, description="It is not exactly one of these.")

    @model_validator(mode="after")
    def _compares(self) -> Self:
        if not self.model_dump(exclude_none=True):
            raise ValueError('expected a comparison, such as {"gt": 50}')
        least = max((n for n in (self.gt, self.gte) if n is not None), default=-math.inf)
        most = min((n for n in (self.lt, self.lte) if n is not None), default=math.inf)
        if least > most or (least == most and least in (self.gt, self.lt)):
            raise ValueError("no number is within these bounds; for either one, write two rules")
        return self

    def may_hold(self, value: object) -> bool:
        """Only a value that can be compared, and plainly fails, gets past."""
        given = self.model_dump(exclude_none=True).items()
        return all(_may_hold(name, value, wanted) for name, wanted in given)


def _may_hold(comparison: str, value: Any, wanted: Any) -> bool:
    listed = wanted if isinstance(wanted, list) else [wanted]
    if not (alike := [one for one in listed if _kind(one) is _kind(value)]):
        return True
    if comparison in _BOUNDS:
        return bool(_BOUNDS[comparison](value, wanted))
    if comparison in ("ne", "not_in"):
        return value not in alike
    return _folded(value) in map(_folded, alike)


def _kind(value: object) -> type | None:
    if isinstance(value, float):
        return int if math.isfinite(value) else None
    return type(value)


def _folded(value: object) -> object:
    """The tool may well read " usd" as "USD"."""
    return value.strip().casefold() if isinstance(value, str) else value


def _readable(when: object) -> object:
    if isinstance(when, str):
        raise ValueError('expected data, such as {"amount": {"gt": 50}}, and not an expression')
    return when


class ApprovalRule(BaseModel):
    """An entry of `approve_tools` that says which of a tool's calls wait, and for whom."""

    model_config = _PLAIN

    tool: _Name = Field(description="The tool's name, in which * matches anything.")
    when: Annotated[dict[_Name, Comparison], BeforeValidator(_readable)] = Field(
        default={},
        max_length=32,
        description="A call waits only if all these arguments compare so. A key may be a path, "
        "such as payment.amount.",
    )
    description: str = Field("", max_length=2000, description="What the person is asked.")
    approvers: list[_Name] = Field(
        default=[],
        max_length=32,
        description="The users of whom one has to decide. With none, the thread's own user does.",
    )

    def covers(self, tool: str | None, arguments: object) -> bool:
        return refers_to([self.tool], tool or "") and all(
            any(map(comparison.may_hold, _values_at(arguments, path.split("."))))
            for path, comparison in self.when.items()
        )


def _values_at(value: object, path: Sequence[str]) -> Iterator[object]:
    """Where the path leads nowhere it gives `None`, which nothing can be compared with."""
    if not path:
        yield value
    elif path[0] == EACH and isinstance(value, list) and value:
        for item in value:
            yield from _values_at(item, path[1:])
    else:
        yield from _values_at(value.get(path[0]) if isinstance(value, dict) else None, path[1:])


Entry = str | ApprovalRule


def as_rules(entries: Iterable[Entry]) -> list[ApprovalRule]:
    """A name is the rule that each call of that tool waits for the user."""
    return [ApprovalRule.model_construct(tool=e) if isinstance(e, str) else e for e in entries]


def tools_under(entries: Iterable[Entry]) -> list[str]:
    return [entry if isinstance(entry, str) else entry.tool for entry in entries]
