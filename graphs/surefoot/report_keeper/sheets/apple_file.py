"""Streaming the records out of Apple Health's `export.xml` or `export.zip`, in bounded memory."""

import zipfile
import zlib
from collections.abc import Iterator
from typing import IO
from xml.parsers import expat

from surefoot.report_keeper.records.limits import RecordError

Record = tuple[int, dict[str, str]]
"""This is an element's line and its attributes."""

HEAD_BYTES = 256 * 1024
_ROOT = b"<HealthData"
_LARGEST_BYTES = 32 * 2**30
_LARGEST_ELEMENT_BYTES = 4 * 2**20
_HIGHEST_RATIO = 500
_MOST_FILES_TRIED = 10
_DEEPEST = 16
_MOST_NAMES = 2000
# Apps put these in their names and notes, and Health exports them although XML forbids them.
_CONTROLS = bytes(set(range(32)) - set(b"\t\n\r"))


def is_xml(head: bytes) -> bool:
    return head.lstrip(b"\xef\xbb\xbf \t\r\n").startswith((b"<?xml", b"<!DOCTYPE", _ROOT))


def zip_records(file: IO[bytes]) -> Iterator[Record]:
    """Find the export by its content, because its name follows the phone's language."""
    try:
        with zipfile.ZipFile(file) as archive:
            members = [one for one in archive.infolist() if one.filename.lower().endswith(".xml")]
            members.sort(key=lambda one: one.file_size, reverse=True)
            for member in members[:_MOST_FILES_TRIED]:
                _check(member)
                with archive.open(member) as xml:
                    if _ROOT in (head := xml.read(HEAD_BYTES)):
                        yield from xml_records(head, xml)
                        return
    except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError) as error:
        raise RecordError(
            f"it is a damaged archive or workbook ({error}); save it as CSV"
        ) from None
    raise RecordError(
        "it is a workbook, or an archive that is not Apple Health's; save it as CSV, or unpack it "
        "and import each CSV file"
    )


def _check(member: zipfile.ZipInfo) -> None:
    """Refuse a zip bomb. `zipfile` stops at the declared size, and streams only deflate."""
    if member.flag_bits & 1 or member.compress_type not in (0, zipfile.ZIP_DEFLATED):
        raise RecordError("it is encrypted or packed in an unusual way; unpack it first")
    allowed = min(_LARGEST_BYTES, max(2**20, _HIGHEST_RATIO * member.compress_size))
    if member.file_size > allowed:
        raise RecordError(
            f"it would unpack to {member.file_size:,} bytes, far more than an export of its size; "
            "if you trust it, unpack it and import export.xml"
        )


def xml_records(head: bytes, rest: IO[bytes]) -> Iterator[Record]:
    """Yield each record and workout.

    The parser starts at the root element and never sees the DTD, so it can expand no entity.
    """
    prolog, root, body = head.partition(_ROOT)
    if b"<!ENTITY" in prolog:
        raise RecordError("it declares XML entities, which no Apple Health export does")
    if not root:
        raise RecordError("it is XML, but not Apple Health's export.xml")
    elements, chunk, fed = _Elements(prolog.count(b"\n")), root + body, 0
    try:
        while chunk:
            elements.parser.Parse(chunk := chunk.translate(None, _CONTROLS), False)
            fed += len(chunk)
            if fed - elements.position > _LARGEST_ELEMENT_BYTES:
                raise RecordError("it has an element far larger than any in an Apple Health export")
            if len(elements.parser.intern) > _MOST_NAMES:
                raise RecordError("it has far more kinds of element than an Apple Health export")
            yield from elements.records
            elements.records.clear()
            chunk = rest.read(HEAD_BYTES)
        elements.parser.Parse(b"", True)
    except expat.ExpatError as error:
        line, cause = error.lineno + elements.lines_before, expat.ErrorString(error.code)
        raise RecordError(f"line {line} is not valid XML ({cause}); export it again") from None


class _Elements:
    def __init__(self, lines_before: int) -> None:
        self.lines_before, self.position = lines_before, 0
        self.records: list[Record] = []
        self._open: list[tuple[str, Record]] = []
        self.parser = expat.ParserCreate()
        self.parser.StartElementHandler, self.parser.EndElementHandler = self._start, self._end

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        self.position = self.parser.CurrentByteIndex
        self._open.append((tag, (self.parser.CurrentLineNumber + self.lines_before, attributes)))
        if len(self._open) > _DEEPEST:
            raise RecordError("it is nested far deeper than an Apple Health export")

    def _end(self, _: str) -> None:
        tag, (line, attributes) = self._open.pop()
        if not self._open:
            return
        parent, (_line, outer) = self._open[-1]
        kind = attributes.get("type", "")
        if tag == "WorkoutStatistics" and parent == "Workout" and "sum" in attributes:
            # Older exports have these as attributes of the workout itself.
            for word, total in (("Distance", "totalDistance"), ("ActiveEn", "totalEnergyBurned")):
                if word in kind and total not in outer:
                    outer |= {total: attributes["sum"], f"{total}Unit": attributes.get("unit", "")}
        elif tag == "Record" and parent == "Correlation":
            # The export repeats these at the top level. Only a pressure is safe to see twice.
            if "BloodPressure" in kind:
                self.records.append((line, attributes))
        elif parent == "HealthData" and tag not in ("ExportDate", "Me", "Correlation"):
            is_read = tag in ("Record", "Workout")
            self.records.append((line, attributes if is_read else {"type": tag}))
