"""Remembering what was worked out from a text, since each turn reads the same texts again."""

import functools
import threading
from collections import OrderedDict
from collections.abc import Callable, Collection
from dataclasses import is_dataclass
from sys import getsizeof
from typing import TYPE_CHECKING, Any, TypeVar

T = TypeVar("T")

MAX_BYTES = 32_000_000
# An entry of the cache, or an item of a collection, is taken to need this much beside its text.
_ITEM_BYTES = 250

_entries: OrderedDict[tuple[object, str], tuple[Any, int]] = OrderedDict()
_bytes = 0
_lock = threading.Lock()


def remembered(read: Callable[[str], T]) -> Callable[[str], T]:
    """Keep the results of a pure function of a text. Callers must not change them.

    All such functions share `MAX_BYTES`, and the least recently used result goes first.
    """

    @functools.wraps(read)
    def lookup(text: str) -> T:
        global _bytes
        key = read, text
        with _lock:
            if entry := _entries.get(key):
                _entries.move_to_end(key)
        if not entry:
            value = read(text)
            entry = value, _ITEM_BYTES + 2 * getsizeof(text) + _size(value)
            with _lock:
                _bytes += entry[1] * (_entries.setdefault(key, entry) is entry)
                while _bytes > MAX_BYTES:
                    _bytes -= _entries.popitem(last=False)[1][1]
        result: T = entry[0]
        return result

    return lookup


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
