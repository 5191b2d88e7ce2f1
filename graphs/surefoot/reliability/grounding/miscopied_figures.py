"""Catching a figure that has the right digits but the wrong currency, scale or direction.

For example, the answer says "$40" or "rose by 3" where the evidence says "€40" or "fell by 3". A
figure is miscopied only if the evidence differs in every place that has the number.
"""

from dataclasses import replace
from functools import cache, partial

from surefoot.quantities.text import any_of, pattern
from surefoot.quantities.units import BY_SPELLING, UNITS, Unit, unit_at
from surefoot.reliability.grounding.blocks import Block, Mention
from surefoot.reliability.grounding.evidence import Evidence
from surefoot.reliability.grounding.figures import Figure

REACH = 24

_KINDS = {"money": "money", **dict.fromkeys(("celsius", "fahrenheit", "degree"), "temperature")}
_DISTINCT = {"money", "time", "share", "data"}
_UNIT = any_of(word for word, unit in BY_SPELLING.items() if unit.dimension in _KINDS.values())
_AFTER = pattern(rf"\ ?(?:degrees\ )?({_UNIT})s?(?![a-z]|\ ?\d)")
_BEFORE = pattern(rf"""(?:([$€£¥]|\b(?:usd|eur|gbp|cny|rmb))\ ?|({_UNIT})s?["']?[:=]\ ?["']?)-?$""")
_NUMBERING = pattern(r"\n\ *\d\d?[.)]\ $")
_DECLARED = pattern(rf"""(?:currency|units?)\w{{0,8}}["']?[:=]\ ?["']?({_UNIT})s?(?![a-z])""")
_DIRECTION = pattern(
    r"""(?: (?P<up>\b(?:up|rose|risen|grew|grown|gained|jumped|climbed|increased?)
        | 增[长加] | 上[涨升])
      | \b(?:down|fell|fallen|dropped|declined?|decreased?|shrank) | 减少 | 下[降跌滑] )
    (?:\ by|\ of|了)? (?:\ about|\ nearly|约)? [\ *$€£¥]{0,4}$"""
)


class Miscopies:
    """Finds the miscopied figures of one answer, in which the same figure may come many times."""

    def __init__(self, evidence: Evidence) -> None:
        self._differs_everywhere = cache(partial(_differs_everywhere, evidence))

    def includes(self, figure: Figure, sentence: str) -> bool:
        """Tell whether the evidence has it only in another unit, or moving the other way."""
        stated = Mention(sentence, figure.start, figure.start + len(figure.text))
        direction = -1 if figure.value < 0 else _direction(stated)
        if not (figure.unit or direction):
            return False
        unit = _unit(stated, _KINDS.get(figure.unit, ""), figure.text)
        return self._differs_everywhere(replace(figure, start=0), unit, direction)


def _differs_everywhere(
    evidence: Evidence, figure: Figure, unit: Unit | None, direction: int
) -> bool:
    kind = _KINDS.get(figure.unit, "")
    mentions = (
        (block, mention)
        for block in evidence
        for factor in ((1, -1) if direction else (1,))
        for mention in block.mentions(*figure.bounds(factor))
    )
    is_found = False
    for block, mention in mentions:
        is_found = True
        if direction and _direction(mention) == -direction:
            continue
        if figure.unit and _measures_something_else(mention, UNITS[figure.unit]):
            continue
        if not unit or (given := _unit(mention, kind)) == unit:
            return False
        if not (given or _declares_another(block, unit)):
            return False
    return is_found


def _measures_something_else(mention: Mention, unit: Unit) -> bool:
    """Tell whether the mention is in a code, numbers a list, or is of another kind than `unit`."""
    given = _unit(mention, "money") or unit_at(mention.text, mention.end)
    if not given:
        is_numbering = _NUMBERING.search(
            mention.text, max(0, mention.start - REACH), mention.end + 2
        )
        return mention.is_part_of_word or bool(is_numbering)
    wanted = "money" if unit.name == "money" else unit.dimension
    return given.dimension != wanted and {given.dimension, wanted} <= _DISTINCT


def _unit(mention: Mention, kind: str, written: str = "") -> Unit | None:
    if not kind:
        return None
    text, start, end = mention
    digits = next((index for index, char in enumerate(written) if char.isdigit()), 0)
    match = _AFTER.match(text, end) or _BEFORE.search(text, max(0, start - REACH), start + digits)
    unit = BY_SPELLING[match[match.lastindex or 0]] if match else None
    return unit if unit and unit.dimension == kind else None


def _declares_another(block: Block, unit: Unit) -> bool:
    """Tell whether the block has a field like `"currency": "EUR"`, and never mentions `unit`."""
    declared = {BY_SPELLING[word].dimension for word in block.find_all(_DECLARED)}
    return unit.dimension in declared and not any(map(block.contains, unit.prose_spellings))


def _direction(mention: Mention) -> int:
    match = _DIRECTION.search(mention.text, max(0, mention.start - REACH), mention.start)
    return 0 if not match else 1 if match["up"] else -1
