"""Grounding a structured response, by reading each of its fields as a sentence."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict, is_dataclass
from datetime import datetime
from enum import Enum
from typing import Literal, get_origin

from pydantic import BaseModel

from surefoot.common.computing import pieces
from surefoot.quantities.text import pattern
from surefoot.quantities.units import BY_SPELLING
from surefoot.reliability.grounding.evidence import Evidence
from surefoot.reliability.grounding.result import GroundingResult
from surefoot.reliability.grounding.support import examine

_WORD = pattern(r"[A-Z]?[a-z]+ | [A-Z]+ | [^\x00-\x7f]+")
# These fields hold the model's own opinion or numbering, on a scale that ends at 100 at most.
_OPINION = pattern(
    r"""\b(?:confidence|certainty|probability|likelihood|relevance|score|priority|severity|urgency
    |importance|sentiment|risk|rank|index|position|step|rating|stars|grade)\b
    | 置信 | 优先级 | 评分"""
)
# None or one of something, or a small count, is the model's reading unless a source names it.
_TALLY = pattern(
    r"(?: .*?(\w+):\ [01] | (?=.*\b(?:count|num|number\ of)\b).*?(\w+):\ \d )(?:\.0)?\ "
)


def check_structured(value: object, evidence: list[str], question: str = "") -> GroundingResult:
    """Check the figures, dates, codes and links in a dict, a dataclass or a pydantic model.

    Choices from a fixed set, booleans, the model's own scores and its wording need no source.
    """
    sources = Evidence(reversed(evidence), question)
    lines = "\n".join(line for line in _lines(value, "", set()) if not _is_tally(line, evidence))
    claims = [claim for claim in examine(lines, sources) if claim.has_exact_details]
    grounded = [claim.excerpt for claim in claims if not claim.is_refuted]
    ungrounded = [claim.excerpt for claim in claims if claim.is_refuted]
    score = round(len(grounded) / len(claims), 4) if claims else 1.0
    return GroundingResult(score, grounded, ungrounded, bool(ungrounded))


def _is_tally(line: str, evidence: list[str]) -> bool:
    if not (found := _TALLY.fullmatch(line[-200:])):
        return False
    named = pattern(rf"(?i:\b{found[1] or found[2]}\W{{1,4}}\d)")
    return not any(named.search(piece) for text in evidence for piece in pieces(text))


def _lines(value: object, label: str, sizes: set[int]) -> Iterator[str]:
    """Yield lines such as "weight kg: 71.8 kg". `sizes` has the lengths of the lists nearby."""
    if isinstance(value, BaseModel):
        fields = type(value).model_fields.items()
        fixed = {name for name, field in fields if get_origin(field.annotation) is Literal}
        value = {k: v for k, v in value if k in value.model_fields_set and k not in fixed}
    elif is_dataclass(value) and not isinstance(value, type):
        value = asdict(value)
    if isinstance(value, Mapping):
        sizes = {len(inner) for inner in value.values() if isinstance(inner, list)}
        for key, inner in value.items():
            yield from _lines(inner, " ".join(_WORD.findall(str(key))).lower(), sizes)
    elif isinstance(value, list | tuple | set):
        for inner in value:
            yield from _lines(inner, label, set())
    elif value is None or isinstance(value, bool | Enum):
        return
    elif isinstance(value, int | float):
        if value not in sizes and not (abs(value) <= 100 and _OPINION.search(label)):
            unit = label.rpartition(" ")[2]
            yield f"{label}: {value} {unit if unit in BY_SPELLING else ''}"
    elif isinstance(
        value, datetime
    ):  # A field of this type has a time even if the source had none.
        yield f"{label}: {value:%Y-%m-%d %H:%M}".removesuffix(" 00:00")
    else:
        yield f"{label}: {value}"
