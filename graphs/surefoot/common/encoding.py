"""Text files as editors save them."""

import codecs
from contextlib import suppress
from dataclasses import dataclass

_MARKS = {
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
}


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
        lines = text.replace("\n", "\r") if self.carriage_returns else text
        return self.mark + lines.encode(self.codec)


def decode(data: bytes, *fallbacks: str) -> tuple[str, Encoding]:
    """UTF-8, Unicode with a byte-order mark, GB18030, or else one of `fallbacks`."""
    mark = next(filter(data.startswith, _MARKS), b"")
    candidates = [_MARKS[mark]] if mark else ["utf-8", "gb18030", *fallbacks]
    for codec in candidates:
        with suppress(UnicodeDecodeError):
            text = data[len(mark) :].decode(codec)
            if "\0" in text or (codec == "gb18030" and not _reads_as_chinese(text)):
                continue
            if "\n" not in text and "\r" in text:
                return text.replace("\r", "\n"), Encoding(codec, mark, carriage_returns=True)
            return text, Encoding(codec, mark)
    raise NotText("it is not text in UTF-8, UTF-16 or GB18030; save it as UTF-8")


def newline_of(text: str) -> str:
    return "\r\n" if 2 * text.count("\r\n") > text.count("\n") else "\n"


def _reads_as_chinese(text: str) -> bool:
    """Many byte strings are valid GB18030, but those of other encodings give rare characters."""
    wide = "".join(character for character in set(text) if not character.isascii())
    return len(wide.encode("gb2312", "ignore")) / 2 >= 0.8 * len(wide)
