"""Compares a local model's context with the token budget.

The size that counts is the one that the server runs the model with, which is often far below the
model's maximum. Ollama tells it only while the model is loaded, so this check follows a model call.
"""

from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import httpx

from surefoot.cli.doctor.finding import Finding
from surefoot.environment import Environment, provider_of
from surefoot.policies.budget import DEFAULT_BUDGET

_TIMEOUT = 5

Get = Callable[[str], Awaitable[Any]]
"""Returns the JSON at a path of the model's server."""


@dataclass(frozen=True)
class _Server:
    read_context: Callable[[Get, str], Awaitable[Any]]
    too_long: str
    """What happens to a request that does not fit."""
    remedy: str


async def _ollama(get: Get, model: str) -> Any:
    loaded = {entry["name"].lower(): entry for entry in (await get("api/ps"))["models"]}
    return (loaded.get(model.lower()) or loaded[f"{model.lower()}:latest"])["context_length"]


async def _vllm(get: Get, model: str) -> Any:
    served = {entry["id"]: entry for entry in (await get("v1/models"))["data"]}
    return served[model]["max_model_len"]


async def _llama_cpp(get: Get, model: str) -> Any:
    properties = await get(f"props?{httpx.QueryParams(model=model)}")
    return properties["default_generation_settings"]["n_ctx"]


_OLLAMA = _Server(
    _ollama,
    "Ollama drops the start of a longer conversation without an error",
    "start Ollama with OLLAMA_CONTEXT_LENGTH={budget} (num_ctx in a Modelfile wins over that)",
)
_SERVERS = (
    _OLLAMA,
    _Server(_vllm, "vLLM refuses a longer request", "start vLLM with --max-model-len {budget}"),
    _Server(
        _llama_cpp,
        "llama.cpp refuses a longer request",
        "raise llama-server's --ctx-size until each slot has {budget}",
    ),
)


async def check_context(environment: Environment) -> Finding | None:
    """Return `None` if the default model is not on a server that could have a small context."""
    provider = provider_of(environment.default_model)
    model = environment.default_model.partition(":")[2]
    url = environment.openai_api_base or environment.openai_base_url
    if provider == "ollama":
        return await _compare(environment, model, (_OLLAMA,), _ask_ollama)
    if provider != "openai" or not url or httpx.URL(url).host == "api.openai.com":
        return None
    key = environment.openai_api_key
    headers = {"Authorization": f"Bearer {key.get_secret_value()}"} if key else {}
    root = url.removesuffix("/v1")
    async with httpx.AsyncClient(base_url=root, headers=headers, timeout=_TIMEOUT) as client:

        async def get(path: str) -> Any:
            return (await client.get(path)).raise_for_status().json()

        return await _compare(environment, model, _SERVERS, get)


async def _ask_ollama(_: str) -> Any:
    """Ollama's own client knows all the forms that OLLAMA_HOST may take."""
    from ollama import AsyncClient

    async with AsyncClient(timeout=_TIMEOUT) as client:
        return (await client.ps()).model_dump()


async def _compare(
    environment: Environment, model: str, servers: tuple[_Server, ...], get: Get
) -> Finding:
    budget = max(DEFAULT_BUDGET, environment.agent_history_max_tokens or 0)
    budget = min(budget, environment.surefoot_max_token_budget or budget)
    for server in servers:
        context = None
        with suppress(Exception):  # another kind of server may answer with anything
            context = await server.read_context(get, model)
        if not isinstance(context, int) or context <= 0:
            continue
        if context >= budget:
            return Finding(f"its context of {context:,} tokens holds the budget of {budget:,}")
        return Finding(
            f"its context of {context:,} tokens is smaller than the token budget of {budget:,}, "
            f"and {server.too_long}. Set SUREFOOT_MAX_TOKEN_BUDGET={context}, or "
            f"{server.remedy.format(budget=budget)}",
            warning=True,
        )
    return Finding(f"its server does not say what its context is; the token budget is {budget:,}")
