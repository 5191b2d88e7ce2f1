"""Telling what a file is, by its first bytes, and handing it to its reader."""

import shutil
from tempfile import TemporaryFile
from typing import IO

from surefoot.report_keeper.records.limits import MAX_SHEET_BYTES
from surefoot.report_keeper.sheets import apple_file, apple_health
from surefoot.report_keeper.sheets.reader import StoredKind, read_sheet
from surefoot.report_keeper.sheets.sheet import Options, Sheet


def read_file(file: IO[bytes], options: Options, stored_kind: StoredKind) -> Sheet:
    head = file.read(apple_file.HEAD_BYTES)
    if apple_file.is_xml(head):
        return apple_health.read_records(apple_file.xml_records(head, file), options)
    if not head.startswith(b"PK\x03\x04"):
        return read_sheet(head + file.read(MAX_SHEET_BYTES + 1 - len(head)), options, stored_kind)
    if file.seekable():
        return apple_health.read_records(apple_file.zip_records(file), options)
    with TemporaryFile() as copy:  # An archive is read from its end, which a pipe cannot do.
        copy.write(head)
        shutil.copyfileobj(file, copy)
        return apple_health.read_records(apple_file.zip_records(copy), options)
