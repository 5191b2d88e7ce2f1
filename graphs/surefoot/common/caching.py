"""Remembering what was worked out from a text, since each turn reads the same texts again."""

import functools
import os
import threading
from collections import OrderedDict
from collections.abc import Callable, Collection
from dataclasses import is_dataclass
from sys import getsizeof
from typing import TYPE_CHECKING, Any, TypeVar

T = TypeVar("T")

MAX_BYTES = 64_000_000
# An entry of the cache, or an item of a collection, is taken to need this much beside its text.
_ITEM_BYTES = 250


class _Cache:
    def __init__(self) -> None:
        self.clear()

    def clear(self) -> None:
        self._entries: OrderedDict[tuple[object, str], tuple[Any, int]] = OrderedDict()
        self._bytes = 0
        self._lock = threading.Lock()

    def result(self, read: Callable[[str], Any], text: str) -> Any:
        key = read, text
        with self._lock:
            if key in self._entries:
                self._entries.move_to_end(key)
                return self._entries[key][0]
        value = read(text)
        size = _ITEM_BYTES + 2 * getsizeof(text) + _size(value)
        with self._lock:
            if key not in self._entries:
                self._entries[key] = value, size
                self._bytes += size
            while self._bytes > MAX_BYTES:
                self._bytes -= self._entries.popitem(last=False)[1][1]
        return value


cache = _Cache()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=cache.clear)  # another thread may have held the lock


def remembered(read: Callable[[str], T]) -> Callable[[str], T]:
    """Keep the results of a pure function of a text. Callers must not change them.

    All such functions share `MAX_BYTES`, and the least recently used result goes first.
    """
    return functools.partial(cache.result, read)


def _size(value: object) -> int:
    if isinstance(value, str):
        return getsizeof(value)
    if isinstance(value, tuple) or is_dataclass(value):
        return sum(map(_size, value if isinstance(value, tuple) else vars(value).values()))
    return _ITEM_BYTES * (1 + len(value) if isinstance(value, Collection) else 1)


if TYPE_CHECKING:
    from functools import cached_property as cached_property
else:

    class cached_property(functools.cached_property):
        """Python 3.11 has one lock for all instances, so the event loop would wait for a worker."""

        def __get__(self, instance, owner=None):
            if instance is None:
                return self
            value = instance.__dict__[self.attrname] = self.func(instance)
            return value
