"""Bringing text to one form, so that every other module needs only one spelling of each thing."""

import re

from surefoot.quantities.text import non_ascii

MAX_CLAIM_CHARS = 400

_ESCAPE = re.compile(r"\\\\{0,3}(?:u([0-9a-fA-F]{4})|([nrt])|([\"'/]))")
_PLAIN = {
    # The full-width comma stays: it separates clauses, never thousands.
    **{chr(code): chr(code - 0xFEE0) for code in range(0xFF01, 0xFF5F) if chr(code) != "，"},
    **dict.fromkeys("\u2212\u2010\u2011\u2012\u2013", "-"),
    **dict.fromkeys("\u00a0\u2009\u202f\u3000", " "),
    **dict.fromkeys("‘’", "'"),
    **dict.fromkeys("“”「」『』", '"'),
    "￥": "¥",
    "℃": "°C",
    "℉": "°F",
}
_VARIANT = re.compile(f"[{''.join(_PLAIN)}]")
_GAPS = "\u00a0\u2009\u202f，"
_THOUSANDS_GAP = re.compile(rf"[{_GAPS}](?<=[0-9][^，]|[０-９]，)(?=[0-9０-９]{{3}}(?!\d))")


def normalize(text: str) -> str:
    """Undo JSON escapes, and replace full-width and typographic characters with plain ones."""
    text = _ESCAPE.sub(_unescape, text)
    if text.isascii():
        return text
    if any(gap in text for gap in _GAPS):
        text = _THOUSANDS_GAP.sub(",", text)
    for variant in set(_VARIANT.findall(non_ascii(text))):
        text = text.replace(variant, _PLAIN[variant])
    return text


def _unescape(match: re.Match[str]) -> str:
    code, space, literal = match.groups()
    if code:
        return chr(int(code, 16))
    return "\n" if space else literal


def clip(text: str, limit: int = MAX_CLAIM_CHARS, *, around: int = 0) -> str:
    """Return at most `limit` characters of the text, including the position `around`."""
    if len(text) <= limit:
        return text
    start = max(0, min(around - limit // 3, len(text) - limit))
    end = start + limit
    head = "…" if start else text[start]
    tail = "…" if end < len(text) else text[end - 1]
    return head + text[start + 1 : end - 1] + tail
