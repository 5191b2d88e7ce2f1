"""What a call costs in US dollars, by the deployment's own prices or those of genai-prices."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from functools import cache, lru_cache
from typing import TYPE_CHECKING, Any, NamedTuple

from langchain_core.messages import AIMessage

from surefoot.common.concurrency import Runner
from surefoot.environment import own_prices
from surefoot.environment.prices import Price
from surefoot.providers.prepared import Endpoint, PreparedModel

if TYPE_CHECKING:
    from genai_prices.data_snapshot import DataSnapshot
    from genai_prices.types import ModelInfo, Provider


class _Listed(NamedTuple):
    provider: "Provider"
    model: "ModelInfo"


class NoPrice(ValueError):
    """A limit in dollars cannot be kept on a model whose price is unknown."""


async def load_prices(runner: Runner) -> None:
    """The library takes 0.3 s to import, so that waits for a model call and leaves the loop."""
    if not _library.cache_info().currsize:
        await runner.call(_library)


def require_price(model: PreparedModel, limit: str) -> None:
    for endpoint in model.endpoints:
        if _price(endpoint, endpoint.model) is None:
            raise NoPrice(
                f"{limit} needs the price of the model {endpoint.model!r}, which is not known. "
                "Give it in SUREFOOT_PRICES, or use another model."
            )


def cost_of(
    model: PreparedModel, usage: Mapping[str, Any], reply: AIMessage | None
) -> float | None:
    return cost_at(model.endpoints, usage, reply)


def cost_at(
    endpoints: Sequence[Endpoint], usage: Mapping[str, Any], reply: AIMessage | None
) -> float | None:
    """The reply says who wrote it, which in a chain of fallbacks may not be who was asked first."""
    metadata = reply.response_metadata if reply else {}
    author = str(metadata.get("model_name") or metadata.get("model") or "")
    named = [endpoint for endpoint in endpoints if author.startswith(endpoint.model)]
    endpoint = max(named, key=lambda each: len(each.model), default=endpoints[0])
    price = _price(endpoint, author, endpoint.model)
    if price is None:
        return None

    details: Mapping[str, Any] = {}
    if reply and reply.usage_metadata:
        details = reply.usage_metadata.get("input_token_details", {})
    sent, received = usage["input_tokens"], usage["output_tokens"]
    cached = min(usage["cached_tokens"], sent)
    for_an_hour = details.get("ephemeral_1h_input_tokens") or 0
    for_minutes = details.get("ephemeral_5m_input_tokens") or 0
    written = min(details.get("cache_creation") or for_an_hour + for_minutes, sent - cached)
    if isinstance(price, Price):
        return price.of(sent - cached - written, cached, written, received)

    from genai_prices import Usage

    counts = Usage(
        input_tokens=sent,
        cache_read_tokens=cached,
        cache_write_tokens=written,
        cache_write_1h_tokens=min(for_an_hour, written),
        output_tokens=received,
    )
    return float(price.model.calc_price(counts, price.provider).total_price)


def _price(endpoint: Endpoint, *names: str) -> Price | _Listed | None:
    return next(_prices(endpoint, [name for name in names if name]), None)


def _prices(endpoint: Endpoint, names: list[str]) -> Iterator[Price | _Listed]:
    for name in names:
        yield from (price for pattern, price in own_prices() if fnmatchcase(name, pattern))
    for name in names:
        if listed := _listed(endpoint.package, endpoint.url, name):
            yield listed


@lru_cache(maxsize=256)
def _listed(package: str, url: str, name: str) -> _Listed | None:
    """The seller is known by its address, else by the client, else by the model's name."""
    if package == "ollama":
        return None  # it runs open models under the names by which their makers sell them
    name, library = name.removeprefix("models/").lower(), _library()
    seller = None if package == "openai" else package  # anyone may speak OpenAI's protocol
    for clues in ((None, None, url), (None, seller, None), (name, None, None)):
        with suppress(LookupError):
            provider = library.find_provider(*clues)
            model = provider.find_model(name, all_providers=library.providers)
            return _Listed(provider, model) if model else None
    return None


@cache
def _library() -> "DataSnapshot":
    from genai_prices.data_snapshot import get_snapshot

    return get_snapshot()
