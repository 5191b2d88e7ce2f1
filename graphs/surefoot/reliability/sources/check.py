"""Finding the arguments of a write that the model made up."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from surefoot.common.computing import pieces
from surefoot.quantities.text import pattern
from surefoot.reliability.actions import ToolFacts
from surefoot.reliability.grounding.blocks import Block
from surefoot.reliability.sources.amounts import SHORT_TEXT_CHARS, Amounts
from surefoot.reliability.sources.kinds import Value, read_arguments, words_of
from surefoot.reliability.sources.references import References

_LEFT_OPEN = pattern(
    r"""(?:^|[,.;]\ |\b(?:and|you|please|just)\ )
      (?:pick|choose|decide\ on|make\ up|come\ up\ with|think\ of|estimate|guess)
      \ (?:an?|any|some|the)\ (?P<chosen>(?:\w+\ ?){1,3})
    | (?P<any>\w+)\ is\ up\ to\ you
    | \b(?:create|make|generate)\ an?\ (?:\S+\ ){0,3}?(?P<code>coupon|voucher|code)\b"""
)
# Nobody looks these up for a banana. They need a source only once someone has given such a figure.
_ESTIMATED = pattern(r"calor|kcal|protein|carb(?!on)|fat\b|fib(?:er|re)|sugar|sodium|estimate")


def unsourced(
    arguments: Mapping[str, Any],
    evidence: Sequence[str],
    tool: ToolFacts,
    as_block: Callable[[str], Block] = Block,
) -> dict[str, str]:
    """Map the path of each argument that has no source, such as "items[1].id", to its value.

    `evidence` is oldest first. Only identifiers, addresses and amounts need a source. A caller
    that checks many writes can give an `as_block` that remembers its results.
    """
    values = read_arguments(arguments, tool)
    if not any(value.needs_source for value in values):
        return {}
    texts = list(map(as_block, evidence))
    references = References(texts)
    amounts = Amounts(texts if any(value.is_amount for value in values) else [], values)
    return {
        value.path: value.text
        for value in values
        if value.needs_source and not (amounts if value.is_amount else references).has(value)
        if not _is_the_models_choice(value, texts)
    }


def _is_the_models_choice(value: Value, texts: Sequence[Block]) -> bool:
    """Tell whether the user left the value open, as in "pick a price", or it is an estimate."""
    words = words_of(value.name)
    if value.kind == "number" and (measure := _ESTIMATED.match(" ".join(words))):
        given = pattern(rf"\d\D{{0,8}}{measure[0]} | {measure[0]}\D{{0,12}}\d")
        return not any(given.search(piece) for block in texts for piece in pieces(block.text))
    requests = (block.text for block in texts if len(block.text) <= SHORT_TEXT_CHARS)
    return any(
        set(words[-1:]) & {*words_of("code" if found["code"] else found["chosen"] or found["any"])}
        for text in requests
        for found in _LEFT_OPEN.finditer(text)
        # To choose a flight is to choose among those that exist.
        if value.is_amount or words[-1:] in (("code",), ("username",))
    )
