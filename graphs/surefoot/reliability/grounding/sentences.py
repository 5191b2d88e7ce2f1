"""Splitting an answer into the sentences that can make claims."""

import re

from surefoot.quantities.text import pattern

# A JSON answer breaks its lines with escapes.
LINE_BREAK = re.compile(r"\n|\\n")
LIST_MARKER = pattern(
    r"""(?:\#{1,6}\ )?\*{0,2}
    (?: (?P<bullet>[-*+•])[ ]
      | \(?\d{1,3}(?:[.)]\*{0,2}(?:\ |$|(?=[^\x00-\x7f]))|、) | （\d{1,2}）)"""
)
_END = pattern(r"""[.!?]["'”)*]{0,3}(?=\s+[^\sa-z]) | [。！？][”」）]?""")
_ABBREVIATION = pattern(
    r"""\b(?: [A-Z] | [a-z]\.[a-z] | Mrs? | Ms | Dr | Prof | St | Mt | No | vs | approx
    | Jan | Feb | Mar | Apr | Jun | Jul | Aug | Sept? | Oct | Nov | Dec )$"""
)
# Checking a figure searches its whole sentence, so a very long sentence is cut into pieces.
_PIECE = re.compile(r".{1,1500}(?:$|[,;] |[，；])|.{1,1500} |.{1,1500}")
_DATA_FENCES = {"", "json", "yaml", "csv", "text", "txt", "plaintext", "markdown", "md"}


def split_sentences(answer: str) -> list[str]:
    """Return the answer's sentences as written, without list markers or program code."""
    sentences = []
    in_code = False
    for line in map(str.strip, LINE_BREAK.split(answer)):
        if line.startswith("```") and line.count("```") == 1:
            in_code = line.lstrip("` ").lower() not in _DATA_FENCES
        elif not in_code:
            sentences += _split_line(_without_marker(line))
    pieces = (piece.strip() for sentence in sentences for piece in _PIECE.findall(sentence))
    return [piece for piece in pieces if any(map(str.isalnum, piece))]


def _without_marker(line: str) -> str:
    marker = LIST_MARKER.match(line)
    # A number alone on its line is an answer, not an empty list item.
    return line[marker.end() :] or line if marker else line


def _split_line(line: str) -> list[str]:
    sentences = []
    start = 0
    for end in _END.finditer(line):
        if not _ABBREVIATION.search(line, max(0, end.start() - 8), end.start()):
            sentences.append(line[start : end.end()].strip())
            start = end.end()
    return [*sentences, line[start:].strip()]
