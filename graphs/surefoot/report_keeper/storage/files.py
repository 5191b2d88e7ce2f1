"""Files under one root, read within a limit and replaced in one step. Links are never followed."""

import os
import re
import stat
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, suppress
from itertools import count
from pathlib import Path
from typing import Any

from surefoot.common.encoding import Encoding, NotText, decode
from surefoot.report_keeper.records.limits import RecordError

# Writers hold the root's lock, so one name will do, and the next write clears what a crash left.
_DRAFT = ".surefoot.tmp"
_REMOVED = ".removed"


def inside(root: Path, relative: str) -> Path:
    path = root
    for part in relative.split("/"):
        path /= part
        if path.is_symlink():
            raise RecordError(
                f"{path.relative_to(root).as_posix()} is a link, which is not followed"
            )
    if not path.resolve().is_relative_to(root.resolve()):
        raise RecordError(f"{relative} is outside the records folder")
    return path


def entries_of(folder: Path) -> Iterator[os.DirEntry[str]]:
    """List a folder, through a descriptor if possible, so that `stat` need not walk each path."""
    with ExitStack() as stack, suppress(FileNotFoundError):
        place: Any = folder
        if os.scandir in os.supports_fd:
            place = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
            stack.callback(os.close, place)
        yield from stack.enter_context(os.scandir(place))


def read_file(path: Path | str, limit: int) -> tuple[str, Encoding]:
    """Read a file and its encoding. A file that does not exist reads as empty."""
    try:
        status = os.lstat(path)
    except FileNotFoundError:
        return "", Encoding()
    if not stat.S_ISREG(status.st_mode):
        raise RecordError("it is a link or a folder, not a plain file")
    _check_size(status.st_size, limit)
    with open(path, "rb", buffering=0) as file:  # noqa: PTH123
        try:
            return decode(file.read())
        except NotText as error:
            raise RecordError(str(error)) from None


def write_file(path: Path, data: bytes, limit: int) -> None:
    """Replace a file in one step, so that a crash or a full disk leaves the old one or the new."""
    _check_size(len(data), limit)
    mode = stat.S_IMODE(path.stat().st_mode) if path.exists() else None
    if mode is not None and not mode & stat.S_IWUSR:
        raise RecordError("it is read-only")
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(_DRAFT)
    draft.unlink(missing_ok=True)
    try:
        with draft.open("xb") as file:
            if mode is not None:
                draft.chmod(mode)
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
    _sync(path.parent)


def move_to_removed(path: Path) -> None:
    """Move a file to `.removed` beside it, under a name that is free there."""
    folder = inside(path.parent, _REMOVED)
    folder.mkdir(exist_ok=True)
    names = (folder / f"{path.stem}.{number}{path.suffix}" for number in count(1))
    path.rename(next(name for name in names if not os.path.lexists(name)))
    _sync(path.parent)


def last_removed(
    root: Path, folders: Iterable[str], is_wanted: Callable[[str], bool]
) -> tuple[str, Path] | None:
    """Find the wanted file that `move_to_removed` last took: its path then, and where it is now."""
    found = []
    for folder in folders:
        removed = inside(root, f"{folder}{_REMOVED}")
        for entry in entries_of(removed):
            name = re.fullmatch(r"(.*)\.(\d+)(\.md)", entry.name, re.IGNORECASE)
            if name and is_wanted(path := folder + name[1] + name[3]):
                moved = entry.stat(follow_symlinks=False).st_ctime_ns
                found.append((moved, int(name[2]), path, removed / entry.name))
    return max(found)[2:] if found else None


def cause_of(error: OSError | RecordError) -> str:
    """Describe an error without its absolute path, which callers should not see."""
    return (error.strerror or type(error).__name__) if isinstance(error, OSError) else str(error)


def _check_size(size: int, limit: int) -> None:
    if size > limit:
        raise RecordError(f"{size:,} bytes is over the limit of {limit // 1024:,} KiB")


def _sync(folder: Path) -> None:
    with suppress(OSError):  # Windows and some network file systems cannot sync a folder.
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
