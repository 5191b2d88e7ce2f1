"""From a `provider:model` name to a chat model."""

from fnmatch import fnmatchcase
from typing import Any

from langchain.chat_models import init_chat_model
from langchain.embeddings import init_embeddings
from langchain_core.embeddings import Embeddings
from langchain_core.language_models import BaseChatModel
from pydantic import ValidationError

from surefoot.environment import (
    PROVIDER_VARIABLES,
    Environment,
    configured_providers,
    provider_of,
    read_environment,
)
from surefoot.providers.deepseek import DeepSeek, thinking_body

_OPENAI_URL = "https://api.openai.com/v1"
_OPENAI_PROTOCOL = {"stream_usage": True, "require_finish_signal": True}


def load_chat_model(
    model: str | None = None, *, thinking: bool | None = None, **kwargs: Any
) -> BaseChatModel:
    """Load any LangChain `provider:model`, by default the environment's, with SDK retries off.

    `kwargs` go to the model's class. `thinking` turns DeepSeek's thinking mode on or off, and means
    nothing to other providers. `openai:` with a `base_url` needs no key, and serves Ollama, vLLM
    and llama.cpp.
    """
    environment = read_environment()
    name = model or environment.default_model
    kwargs.setdefault("max_retries", 0)
    provider = provider_of(name)
    if provider == "deepseek":
        return _deepseek(name.removeprefix("deepseek:"), thinking, environment, kwargs)
    if provider == "openai":
        kwargs = {**_OPENAI_PROTOCOL, **kwargs, **_openai_endpoint(environment, kwargs)}
    try:
        loaded: BaseChatModel = init_chat_model(name, **kwargs)
    except ValidationError as invalid:
        raise _not_loaded(name, invalid) from None
    return loaded


def load_embeddings(name: str) -> Embeddings:
    """Load any LangChain embeddings model. `openai:` serves other servers too, as for chat."""
    options: dict[str, Any] = {}
    if provider_of(name) == "openai":
        options = _openai_endpoint(read_environment(), {}) | {"max_retries": 0, "timeout": 30}
    if provider_of(name) in ("openai", "azure_openai"):
        # Otherwise it downloads a tokenizer, and sends token ids that only OpenAI can read.
        options["check_embedding_ctx_length"] = False
    try:
        return init_embeddings(name, **options)
    except ValidationError as invalid:
        raise _not_loaded(name, invalid) from None


def _not_loaded(name: str, invalid: ValidationError) -> ValueError:
    """Pydantic's own text would quote the arguments, and with them any key."""
    problems = "; ".join(error["msg"] for error in invalid.errors(include_input=False))
    return ValueError(f"{name} cannot be loaded: {problems}")


def load_configured_model(model: str | None, *, setting: str, thinking: bool) -> BaseChatModel:
    """Load the model that a caller's `setting` names, if the deployment offers its provider."""
    environment = read_environment()
    default, offered = environment.default_model, environment.surefoot_allowed_models
    name = model or default
    if offered and not any(fnmatchcase(_in_full(name), _in_full(m)) for m in (default, *offered)):
        raise ValueError(
            f"{setting}: this deployment does not offer {name!r}. "
            f"Allowed: {', '.join(dict.fromkeys((default, *offered)))}."
        )
    provider = provider_of(name)
    allowed = {*configured_providers(), provider_of(default)}
    if name != default and (not provider or provider not in allowed or name.endswith(":")):
        missing = provider in PROVIDER_VARIABLES and provider not in allowed
        hint = f" To add {provider}, set {PROVIDER_VARIABLES[provider][0]}." if missing else ""
        raise ValueError(
            f"{setting}: {name!r} is not a provider:model that this deployment offers. "
            f"Allowed providers: {', '.join(sorted(filter(None, allowed)))}.{hint}"
        )
    try:
        return load_chat_model(name, thinking=thinking)
    except ImportError as missing_package:  # the server would hide the text of an ImportError
        raise ValueError(f"{setting}: {missing_package}") from missing_package


def _in_full(name: str) -> str:
    return f"{provider}:{name}" if ":" not in name and (provider := provider_of(name)) else name


def _deepseek(
    name: str, thinking: bool | None, environment: Environment, kwargs: dict[str, Any]
) -> DeepSeek:
    key = kwargs.pop("api_key", None) or environment.deepseek_api_key
    if not key:
        # Also with another base URL, where the SDK would send OPENAI_API_KEY in its place.
        raise _no_key("DEEPSEEK_API_KEY", name)
    url = kwargs.pop("base_url", None) or kwargs.pop("api_base", environment.deepseek_api_base)
    if thinking is not None:
        kwargs["extra_body"] = {**thinking_body(thinking), **(kwargs.get("extra_body") or {})}
    return DeepSeek(model=name, api_key=key, base_url=url, **{**_OPENAI_PROTOCOL, **kwargs})


def _openai_endpoint(environment: Environment, kwargs: dict[str, Any]) -> dict[str, Any]:
    url = kwargs.get("base_url") or environment.openai_api_base or environment.openai_base_url
    key = kwargs.get("api_key") or environment.openai_api_key
    if not key and not url:
        raise _no_key("OPENAI_API_KEY", "an OpenAI model")
    return {"base_url": url or _OPENAI_URL, "api_key": key or "none"}


def _no_key(variable: str, model: str) -> ValueError:
    return ValueError(
        f"{variable} is not set, and {model} needs it. Set it in .env or in the environment."
    )
