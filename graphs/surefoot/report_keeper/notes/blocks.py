"""The parts of a document that code owns, and text made safe to put in them.

A block lies between two HTML comments. The first holds a digest of what was written, which shows
whether someone has since typed inside the block.
"""

import re
from collections.abc import Iterator
from operator import itemgetter
from zlib import crc32

from surefoot.common.encoding import newline_of

_BLOCK = re.compile(
    r"^<!-- surefoot:(?P<name>\w+) (?P<digest>\w{8})(?: (?P<stamp>\w{8}))? -->[ \t]*\r?\n"
    r"(?P<content>(?:(?!<!-- /?surefoot:).*\n)*+)"
    r"<!-- /surefoot:(?P=name) -->",
    re.MULTILINE,
)
_MARKER = re.compile(r"<(?<!\\<)!-- /?surefoot:[\w ]+ -->")
_BLANK_LINES = re.compile(r"\n\n\n+")
_PROSE_SYNTAX = re.compile(
    r"[\\<\[]|(?<=[:：]):|`(?=``)|~(?=~~)|(?<![^\s])#|^[-=](?=[-= ]*$)", re.MULTILINE
)
_CELL_SYNTAX = re.compile(r"[\\<\[\]|*`~$#&]|(?<=:):|(?<![^\W_])_|_(?![^\W_])")
_ESCAPED = re.compile(r"\\([!-/:-@\[-`{-~])")
_WIDE_FIELD = re.compile(r"(?<=[:：])：")


def escape_prose(text: str) -> str:
    """Escape headings, HTML, links, fences and inline fields. Lists and emphasis still work."""
    return _WIDE_FIELD.sub("&#xFF1A;", _PROSE_SYNTAX.sub(r"\\\g<0>", text))


def escape_cell(text: str) -> str:
    return _WIDE_FIELD.sub("&#xFF1A;", _CELL_SYNTAX.sub(r"\\\g<0>", " ".join(text.splitlines())))


def unescape(text: str) -> str:
    return _ESCAPED.sub(itemgetter(1), text.replace("&#xFF1A;", "："))


def without_markers(text: str) -> str:
    return _BLANK_LINES.sub("\n\n", _MARKER.sub("", text.replace("\r\n", "\n")).strip())


def without_blocks(text: str) -> str:
    return without_markers(_BLOCK.sub("", text))


def find_block(text: str, name: str) -> re.Match[str] | None:
    at = text.find(f"<!-- surefoot:{name} ")
    while at >= 0 and not (block := _BLOCK.match(text, at)):
        at = text.find(f"<!-- surefoot:{name} ", at + 1)
    return block if at >= 0 else None


def was_edited(block: re.Match[str]) -> bool:
    return _digest(block["content"]) != block["digest"]


def set_block(text: str, name: str, content: str, *, at: int, stamp: str = "") -> str:
    """Replace a block, or else add it at `at`. What a person typed inside it moves below it."""
    newline = newline_of(text)
    opening = " ".join(filter(None, (name, _digest(content), stamp)))
    block = f"<!-- surefoot:{opening} -->\n\n{content}\n\n<!-- /surefoot:{name} -->"
    block = block.replace("\n", newline)
    if not (old := find_block(text, name)):
        return insert_paragraph(text, at, block)
    if was_edited(old):
        theirs = "".join(_hand_typed_lines(old["content"], content)).strip("\r\n")
        block += 2 * newline + theirs if theirs else ""
    return text[: old.start()] + block + text[old.end() :]


def insert_paragraph(text: str, at: int, paragraph: str) -> str:
    """Insert at the start of a line or the end of the text, with a blank line on each side."""
    newline, before, after = newline_of(text), text[:at], text[at:]
    breaks = before[-4:].replace("\r", "")
    missing = 2 - min(2, len(breaks) - len(breaks.rstrip("\n"))) if before else 0
    gap = newline if after and not after.startswith(("\n", "\r\n")) else ""
    return before + missing * newline + paragraph + newline + gap + after


def _digest(content: str) -> str:
    """Hash the content, ignoring the spaces and dashes that a table formatter changes."""
    words = "".join(content.split()).replace("-", "").replace(":", "")
    return f"{crc32(words.encode()):08x}"


def _hand_typed_lines(old: str, new: str) -> Iterator[str]:
    """Yield the lines of `old` that have no counterpart in `new`.

    Table rows are compared by their first cell and their width, so a row with a remark typed
    after it has no counterpart.
    """

    def subject(line: str) -> tuple[str, int]:
        if not line.startswith("|"):
            return line.strip(), 0
        cells = line.rstrip().removesuffix("|").split("|")[1:]
        return "".join(cells[:1]).strip(" :-"), len(cells)

    ours, in_theirs = {subject(line) for line in new.splitlines()}, False
    for line in old.splitlines(keepends=True):
        if line.strip():
            in_theirs = subject(line) not in ours
        if in_theirs:
            yield line
