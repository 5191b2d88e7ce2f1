"""Reading text files as editors save them, and writing them back in the same form."""

import codecs
import re
from contextlib import suppress
from dataclasses import dataclass

import chardet

# A byte-order mark states the codec. UTF-32 comes first, because its mark starts with UTF-16's.
_MARKS = {
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
}
_UNMARKED_CODECS = ("utf-8", "gb18030", "cp1252")
# In GB18030, the last byte of a character can be an ASCII digit or letter.
_NON_ASCII_RUN = re.compile(rb"([\x80-\xff]+(?:[0-9@-~][\x80-\xff]+)*+)[0-9@-~]?")
_ASCII = frozenset(map(chr, range(128)))
_NO_COINCIDENCE = 8
"""Text in another encoding does not form this many different UTF-8 characters by chance."""


class NotText(ValueError):
    pass


@dataclass(frozen=True)
class Encoding:
    """All that it takes to write a file's text back as the same bytes."""

    codec: str = "utf-8"
    mark: bytes = b""
    carriage_returns: bool = False
    """Lines end in a lone CR, which the decoded text shows as LF."""

    def encode(self, text: str) -> bytes:
        """Encode `text` like the file, or as UTF-8 if it would not read back the same that way.

        For example, a Windows-1252 note becomes UTF-8 when Chinese text is added to it.
        """
        lines = text.replace("\n", "\r") if self.carriage_returns else text
        with suppress(UnicodeEncodeError):
            data = self.mark + lines.encode(self.codec)
            if self.mark or self.codec == "utf-8" or _detect(data) == self.codec:
                return data
        return lines.encode()


def decode(data: bytes) -> tuple[str, Encoding]:
    """Return the text of a file, and the encoding with which to write it back."""
    mark = next(filter(data.startswith, _MARKS), b"")
    if codec := _MARKS.get(mark) or _detect(data):
        with suppress(UnicodeDecodeError):
            text = data[len(mark) :].decode(codec)
            if "\0" not in text:
                if "\n" not in text and "\r" in text:
                    return text.replace("\r", "\n"), Encoding(codec, mark, carriage_returns=True)
                return text, Encoding(codec, mark)
    raise NotText("it is not text in UTF-8, UTF-16, GB18030 or Windows-1252; save it as UTF-8")


def newline_of(text: str) -> str:
    return "\r\n" if 2 * text.count("\r\n") > text.count("\n") else "\n"


def _detect(data: bytes) -> str | None:
    # Detection takes longer than reading a note, and most notes leave no doubt.
    with suppress(UnicodeDecodeError):
        if data.isascii() or len(set(data.decode()) - _ASCII) >= _NO_COINCIDENCE:
            return "utf-8"
    # chardet is shown each non-ASCII word once, because the rest of a record misleads it. Given
    # whole sheets, it takes "Größe" above three rows of numbers for Chinese, and a column that
    # repeats "体重" for Western text.
    words = {run[1]: run[0] for run in _NON_ASCII_RUN.finditer(data)}
    sample = b"".join(b" %b " % word for word in words.values())
    return chardet.detect(
        sample, max_bytes=len(sample) + 1, include_encodings=_UNMARKED_CODECS, compat_names=False
    )["encoding"]
