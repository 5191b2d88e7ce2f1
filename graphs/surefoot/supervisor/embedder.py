"""An embeddings model as teams use it: it keeps phrases' vectors, and may be slow or down."""

import logging
import math
import threading
from array import array
from collections.abc import Callable, Collection, Sequence
from functools import cache, lru_cache
from operator import mul
from typing import TypeVar

from langchain_core.embeddings import Embeddings

from surefoot.common.concurrency import Runner
from surefoot.environment import Environment, clients_version
from surefoot.providers.health import Health
from surefoot.providers.loading import load_embeddings
from surefoot.reliability.errors import diagnose

logger = logging.getLogger(__name__)

T = TypeVar("T")
Vector = Sequence[float]

DEADLINE = 2.0
"""How many seconds a turn waits. Phrases go on being embedded after that, for later turns."""
_PATIENCE = 60  # seconds, after which a request for phrases is taken to have hung
_MOST_KEPT = 10_000


class Embedder:
    def __init__(self, load: Callable[[], Embeddings]) -> None:
        self._model = cache(load)
        self._kept: dict[str, Vector] = {}
        self._lock = threading.Lock()
        self._health = Health()

    async def attempt(self, runner: Runner, work: Callable[[], T]) -> T | None:
        """Do work that embeds, on a thread. Nothing comes of it if the model is slow or fails."""
        if not self._health.admits():
            return None
        try:
            result = await runner.call(work, deadline=DEADLINE)
        except Exception as error:
            failure = diagnose(error)
            self._health.record(failure, caller=object())
            logger.warning("Intents were not matched by meaning: %s", failure.message)
            return None
        self._health.record(None, caller=None)
        return result

    def embed(self, texts: Collection[str]) -> dict[str, Vector]:
        """Vectors of length 1. A message is embedded as a phrase is, since it is no search."""
        vectors = self._model().embed_documents(list(texts)) if texts else []
        return dict(zip(texts, map(_unit, vectors), strict=True))

    def embed_once(self, texts: Collection[str]) -> dict[str, Vector]:
        """The same, for texts that every turn needs."""
        is_held = self._lock.acquire(timeout=_PATIENCE)
        try:
            kept = self._kept if len(self._kept) < _MOST_KEPT else {}
            self._kept = kept = kept | self.embed([text for text in texts if text not in kept])
        finally:
            if is_held:
                self._lock.release()
        return {text: kept[text] for text in texts}


def given_embedder(given: Embeddings | str) -> Embedder:
    model = load_embeddings(given) if isinstance(given, str) else given
    if not hasattr(model, "embed_documents"):
        raise TypeError(
            f"embeddings: expected an Embeddings or a provider:model name, got {type(given)}"
        )
    return Embedder(lambda: model)


def configured_embedder(environment: Environment) -> Embedder | None:
    """That of the environment's model, which all teams share. It is loaded at first use."""
    name = environment.surefoot_embeddings_model
    return _embedder(name, clients_version()) if name else None


@lru_cache(maxsize=4)
def _embedder(name: str, _clients_version: int) -> Embedder:
    return Embedder(lambda: load_embeddings(name))


def similarity(a: Vector, b: Vector) -> float:
    if len(a) != len(b):
        raise ValueError(f"the model gave vectors of {len(a)} and of {len(b)} dimensions")
    return float(sum(map(mul, a, b)))


def _unit(vector: Vector) -> Vector:
    if not math.isfinite(length := math.hypot(*vector)):
        raise ValueError("the model gave a vector with a value that is not a number")
    return array("f", (value / (length or 1) for value in vector))
