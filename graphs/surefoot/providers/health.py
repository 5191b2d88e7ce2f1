"""What this process has learned of one model at one endpoint. All its runs share that."""

import threading
import time
import weakref
from collections.abc import Hashable
from functools import lru_cache

from surefoot.reliability.errors import Failure

_FAILURES_TO_OPEN = 5
_SHORTEST_REST, _LONGEST_REST = 5.0, 60.0
_PROBE_LEASE = 120.0  # a probe that was cancelled never reports back


class Health:
    """A circuit breaker. While it is open, a run that has another model goes straight to that."""

    def __init__(self) -> None:
        self.gives_finish_reason = False
        self.answers = 0
        self._lock = threading.Lock()
        self._failures = 0
        self._witnesses: set[Hashable] = set()
        self._opened_at: float | None = None
        self._probe_at = 0.0

    @property
    def is_open(self) -> bool:
        return self._opened_at is not None

    def admits(self) -> bool:
        """Whether to send a request. If the breaker is open, a yes makes the caller its probe."""
        with self._lock:
            if self._opened_at is None:
                return True
            if is_due := (now := time.monotonic()) >= self._probe_at:
                self._probe_at = now + _PROBE_LEASE
            return is_due

    def record(self, failure: Failure | None, caller: Hashable) -> None:
        """Any answer closes the breaker, even a refusal or a useless reply: the model is there."""
        with self._lock:
            self.answers += failure is None
            if failure is None or failure.category == "permanent" or failure.cause:
                self._failures, self._opened_at = 0, None
                self._witnesses.clear()
                return
            self._failures += 1
            if len(self._witnesses) < 2:
                # One caller's request can cause a 500, a rate limit or a timeout all by itself.
                own_doing = failure.category != "transient" or failure.status == 500
                self._witnesses.add(caller if own_doing else object())
            if self._failures >= _FAILURES_TO_OPEN and len(self._witnesses) > 1:
                now = time.monotonic()
                self._opened_at = now if self._opened_at is None else self._opened_at
                # The longer the outage has lasted, the longer the rest before the next probe.
                rest = min(max(now - self._opened_at, _SHORTEST_REST), _LONGEST_REST)
                self._probe_at = now + rest


@lru_cache(maxsize=1024)
def health_at(url: str, model: str, keys_hash: int) -> Health:
    return Health()


_by_client: dict[int, Health] = {}


def health_of(client: object) -> Health:
    """For a client whose address we cannot tell, the client itself stands for the endpoint."""
    if id(client) not in _by_client:
        _by_client[id(client)] = Health()
        weakref.finalize(client, _by_client.pop, id(client), None)
    return _by_client[id(client)]
