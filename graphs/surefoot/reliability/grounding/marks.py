"""What stands beside a number and changes its meaning: a currency, a scale of degrees, a direction.

A figure is miscopied only if the evidence marks it otherwise in every place that has it.
"""

from surefoot.reliability.grounding.blocks import Block, Mention
from surefoot.reliability.grounding.evidence import Evidence
from surefoot.reliability.grounding.figures import Figure
from surefoot.reliability.grounding.text import pattern

REACH = 24

# The signs of a unit, then its names. Yuan and yen share a sign, so they are not told apart.
_UNITS: dict[str, dict[str, tuple[str, ...]]] = {
    "money": {
        "dollar": ("$", "美元", "港元", "加元", "澳元", "usd", "cad", "aud", "hkd", "dollar"),
        "euro": ("€", "欧元", "eur", "euro"),
        "pound": ("£", "英镑", "gbp"),
        "yuan": ("¥", "日元", "元", "人民币", "cny", "rmb", "jpy", "yuan", "yen"),
    },
    "temperature": {
        "celsius": ("°c", "° c", "_c", "degrees c", "摄氏度", "celsius"),
        "fahrenheit": ("°f", "° f", "_f", "degrees f", "华氏度", "fahrenheit"),
    },
}
_KINDS = {"money": "money", **dict.fromkeys(("celsius", "fahrenheit", "degree"), "temperature")}
_MEANINGS = {
    mark: unit for units in _UNITS.values() for unit, marks in units.items() for mark in marks
}
_MARK = "|".join(mark.replace(" ", r"\ ").replace("$", r"\$") for mark in _MEANINGS)
_AFTER = pattern(rf"\ ?(?:degrees\ )?({_MARK})s?(?![a-z]|\ ?\d)")
_BEFORE = pattern(rf"""(?:([$€£¥]|\b(?:usd|eur|gbp|cny|rmb))\ ?|({_MARK})s?["']?[:=]\ ?["']?)-?$""")
_DECLARED = pattern(rf"""(?:currency|units?)\w{{0,8}}["']?[:=]\ ?["']?({_MARK})s?(?![a-z])""")
_DIRECTION = pattern(
    r"""(?: (?P<up>\b(?:up|rose|risen|grew|grown|gained|jumped|climbed|increased?)
        | 增[长加] | 上[涨升])
      | \b(?:down|fell|fallen|dropped|declined?|decreased?|shrank) | 减少 | 下[降跌滑] )
    (?:\ by|\ of|了)? (?:\ about|\ nearly|约)? [\ *$€£¥]{0,4}$"""
)


def is_miscopied(figure: Figure, sentence: str, evidence: Evidence) -> bool:
    """Whether the evidence has the number only in another unit, or moving the other way."""
    stated = Mention(sentence, figure.start, figure.start + len(figure.text))
    kind = _KINDS.get(figure.unit, "")
    unit = _unit(stated, kind, figure.text)
    direction = -1 if figure.value < 0 else _direction(stated)
    if not (unit or direction):
        return False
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
        if not unit or (given := _unit(mention, kind)) == unit:
            return False
        # The 4 of "Q4" is no amount in any unit.
        if not (given or mention.is_part_of_word or _declares_another(block, kind, unit)):
            return False
    return is_found


def _unit(mention: Mention, kind: str, written: str = "") -> str:
    if not kind:
        return ""
    text, start, end = mention
    digits = next((index for index, char in enumerate(written) if char.isdigit()), 0)
    match = _AFTER.match(text, end) or _BEFORE.search(text, max(0, start - REACH), start + digits)
    unit = _MEANINGS[match[match.lastindex or 0]] if match else ""
    return unit if unit in _UNITS[kind] else ""


def _declares_another(block: Block, kind: str, unit: str) -> bool:
    """Whether it has a field like "currency": "EUR", and not a word of the unit that was stated."""
    declared = {_MEANINGS[mark] for mark in block.find_all(_DECLARED)} & _UNITS[kind].keys()
    return bool(declared) and not any(mark in block.text for mark in _UNITS[kind][unit])


def _direction(mention: Mention) -> int:
    match = _DIRECTION.search(mention.text, max(0, mention.start - REACH), mention.start)
    return 0 if not match else 1 if match["up"] else -1
