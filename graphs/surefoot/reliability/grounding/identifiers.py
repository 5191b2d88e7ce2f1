"""Codes such as order numbers, versions and phone numbers, which must match exactly."""

import re
from dataclasses import dataclass
from functools import partial

from surefoot.quantities.text import blank, pattern
from surefoot.reliability.grounding.blocks import Block

MAX_CODE_CHARS = 100

_IDENTIFIER = pattern(
    r"""(?<![\w.])(?:
        v?\d{1,3}(?:\.\d{1,3}){2,3}(?<!\.\d{3}\.\d{3})(?![.,]?\d)
      | \d{4}-\d\d-\d\d\b | \+\d{1,3}(?:[-\ ]\d{1,4}){3,5}\b
      | \(?\d{3}\)?[-\ ]\d{3,4}-\d{4}\b
      | (?!(?:usd|eur|gbp|cny|rmb|x)\d) [a-z][a-z_]{0,40}+\d\w*+(?:\.\d++)?
      | [a-z]{1,12}-\d{3}[\w-]*+
      | (?!\d++(?:e\d{1,3}|x\d++|h\d\d?m?)\b) \d++[a-z_]++\d\w*+
      | (?<!\d,)0\d{2,}+(?![.,]\d)
    )
    | (?: \# | [*•]{4}\ ? | \b(?:id|order|code|no\.|ticket|ending(?:\ in|\ with)?):?[ ]
      | [单编尾]号[是为:]?\ ?)
      \*{0,4}(?P<labelled>\d{3,}+)\b(?![.,]\d)"""
)
_DIGITS = pattern(r"\d+")
_OPTIONAL_PREFIX = pattern(r"^(?:v(?=\d+\.)|[a-z]+[-_]?(?=\d{4}))")


@dataclass(frozen=True)
class Identifier:
    """A code in an answer."""

    text: str
    start: int

    @property
    def is_term(self) -> bool:
        """Tell whether this is as likely to be a term, such as CO2 or Q3, as a code."""
        return len(self.text) <= 4 and sum(map(str.isdigit, self.text)) == 1

    def occurs_in(self, evidence: Block) -> bool:
        """Tell whether the evidence has this code, ignoring separators and its prefix."""
        if len(self.text) > MAX_CODE_CHARS:
            return evidence.has_phrase(self.text)
        passages = partial(evidence.passages_with_digits, _DIGITS.findall(self.text))
        return any(map(self._is_copied, passages())) or any(map(self._is_respelled, passages()))

    def _is_copied(self, evidence: str) -> bool:
        at = -1
        while (at := evidence.find(self.text, at + 1)) >= 0:
            end = at + len(self.text)
            if not (evidence[at - 1 : at].isdigit() or evidence[end : end + 1].isdigit()):
                return True
        return False

    def _is_respelled(self, evidence: str) -> bool:
        # The last four digits of a card or an account stand for all of it.
        is_ending = len(self.text) == 4 and self.text.isdigit()
        if _occurs(self.text, evidence, never_after=() if is_ending else (r"\d",)):
            return True
        bare = _OPTIONAL_PREFIX.sub("", self.text)
        return bare != self.text and _occurs(
            bare, evidence, never_after=(r"\d", "[a-z]", "[a-z][-_]")
        )


def take_identifiers(text: str) -> tuple[list[Identifier], str]:
    """Find the codes in lower-case text, and return the text with them blanked out."""
    codes = [
        Identifier(match["labelled"] or match[0], match.start())
        for match in _IDENTIFIER.finditer(text)
    ]
    return codes, _IDENTIFIER.sub(blank, text) if codes else text


def _occurs(code: str, evidence: str, *, never_after: tuple[str, ...]) -> bool:
    first, *others = parts = re.findall(r"[a-z]+|\d+", code)
    if not all(part in evidence for part in parts):
        return False
    guards = "".join(f"(?<!{before}{first})" for before in never_after)
    rest = "".join(rf"[-_.()\ ]{{0,2}}{part}" for part in others)
    return pattern(rf"{first}{guards}{rest}(?!\d)").search(evidence) is not None
