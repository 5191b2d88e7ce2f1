"""Every environment variable that Surefoot reads. An empty value means unset."""

import os
import re
from collections.abc import Iterable, Mapping
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Literal
from urllib.parse import urlsplit

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    SecretStr,
    ValidationError,
)

from surefoot.common.users import MOST_RECORD_DAYS
from surefoot.environment.prices import Price, price_pairs

DEFAULT_DEEPSEEK_MODEL = "deepseek-flash"
_SHORTEST_USER_KEY = 16

# A provider counts as configured when one of its variables is set. The first is the one to suggest.
PROVIDER_VARIABLES = {
    "anthropic": ("ANTHROPIC_API_KEY",),
    "azure_openai": ("AZURE_OPENAI_API_KEY",),
    "bedrock_converse": ("AWS_BEARER_TOKEN_BEDROCK", "AWS_ACCESS_KEY_ID", "AWS_PROFILE"),
    "cohere": ("COHERE_API_KEY",),
    "deepseek": ("DEEPSEEK_API_KEY",),
    "fireworks": ("FIREWORKS_API_KEY",),
    "google_genai": ("GOOGLE_API_KEY", "GEMINI_API_KEY"),
    "groq": ("GROQ_API_KEY",),
    "mistralai": ("MISTRAL_API_KEY",),
    "ollama": ("OLLAMA_HOST",),
    "openai": ("OPENAI_API_KEY", "OPENAI_BASE_URL", "OPENAI_API_BASE"),
    "openrouter": ("OPENROUTER_API_KEY",),
    "together": ("TOGETHER_API_KEY",),
    "xai": ("XAI_API_KEY",),
}
# The clients read these too.
_CLIENT_VARIABLES = (
    *(name for names in PROVIDER_VARIABLES.values() for name in names),
    *("ANTHROPIC_BASE_URL", "ANTHROPIC_API_URL", "GOOGLE_GEMINI_BASE_URL"),
    *("AWS_REGION", "AWS_ENDPOINT_URL", "AWS_ENDPOINT_URL_BEDROCK_RUNTIME"),
)
_SECRETS = ("_API_KEY", "_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN", "AWS_BEARER_TOKEN_BEDROCK")


def _header_safe(key: SecretStr) -> SecretStr:
    # HTTP clients refuse such a key with an error that quotes it.
    if not all("!" <= character <= "~" for character in key.get_secret_value()):
        raise ValueError("a key holds only visible ASCII characters, without spaces")
    return key


def _http_url(url: str) -> str:
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https") or not parts.hostname:
        raise ValueError("expected a URL that starts with http:// or https://")
    return url.rstrip("/")


def _items(text: str) -> list[str]:
    return [item.strip() for item in re.split(r"[,\n]", text) if item.strip()]


def _one_word(item: str) -> str:
    if not re.fullmatch(r"[\w*:./@+-]+", item):
        raise ValueError("expected names between commas")
    return item


def _embeddings_model(name: str) -> str:
    if not re.fullmatch(r"\w+:.+", name):
        raise ValueError("expected provider:model, such as openai:text-embedding-3-small")
    return name


def _user_and_key(item: str) -> tuple[str, str]:
    user, _, key = item.partition(":")
    if not re.fullmatch(r"[\w.@+-]{1,128}", user) or len(key) < _SHORTEST_USER_KEY:
        raise ValueError(
            f"expected user:key pairs between commas, with keys of at least {_SHORTEST_USER_KEY} "
            "characters and names of letters, digits and . @ + - _"
        )
    return user, key


def _one_user_each(keys: tuple[tuple[str, SecretStr], ...]) -> tuple[tuple[str, SecretStr], ...]:
    if len({key for _, key in keys}) < len(set(keys)):
        raise ValueError("two users have the same key")
    return keys


def _name_and_place(item: str) -> tuple[str, str]:
    name, _, place = (part.strip() for part in item.partition("="))
    is_url = re.fullmatch(r"https?://[^/@?#\s]+(/[^?#\s]*)?/assistants/[^/?#\s]+", place)
    is_path = ":" in place and "://" not in place
    if not (re.fullmatch(r"[A-Za-z][A-Za-z0-9_-]*", name) and (is_url or is_path)):
        raise ValueError(
            "expected name=module:graph, name=file.py:graph or name=https://host/assistants/id "
            "between commas, with no key in a URL"
        )
    return name, place


def _named_once(agents: tuple[tuple[str, str], ...]) -> tuple[tuple[str, str], ...]:
    if len({_key_variable(name) for name, _ in agents}) < len(agents):
        raise ValueError("a name is used twice (case is ignored, and - counts as _)")
    return agents


def _key_variable(agent: str) -> str:
    return f"SUREFOOT_AGENT_{agent.upper().replace('-', '_')}_API_KEY"


_Word = Annotated[str, AfterValidator(_one_word)]
_Words = Annotated[tuple[_Word, ...], BeforeValidator(_items)]
_Path = Annotated[Path, AfterValidator(Path.expanduser)]
_Key = Annotated[SecretStr, AfterValidator(_header_safe)]
_UserKeys = Annotated[
    tuple[Annotated[tuple[str, _Key], BeforeValidator(_user_and_key)], ...],
    BeforeValidator(_items),
    AfterValidator(_one_user_each),
]
_Agents = Annotated[
    tuple[Annotated[tuple[str, str], BeforeValidator(_name_and_place)], ...],
    BeforeValidator(_items),
    AfterValidator(_named_once),
]
_Prices = Annotated[
    tuple[tuple[str, Price], ...],
    BeforeValidator(lambda text: price_pairs(text, PROVIDER_VARIABLES)),
]
_Url = Annotated[str, AfterValidator(_http_url)]
_Tokenizer = Annotated[Literal["tiktoken", "estimate"], BeforeValidator(str.lower)]
_Checkpoints = Annotated[Literal["standalone", "compact"], BeforeValidator(str.lower)]


class Environment(BaseModel):
    """Each field is the variable of the same name in capitals; `.env.example` explains them."""

    model_config = ConfigDict(frozen=True)

    deepseek_api_key: _Key | None = None
    deepseek_api_base: _Url = "https://api.deepseek.com/v1"
    deepseek_model: str = DEFAULT_DEEPSEEK_MODEL
    deepseek_timeout_ms: int | None = Field(None, gt=0, le=3_600_000)
    deepseek_max_retries: int | None = Field(None, ge=0, le=20)
    openai_api_key: _Key | None = None
    openai_api_base: _Url | None = None
    openai_base_url: _Url | None = None
    tavily_api_key: _Key | None = None
    tavily_api_base: _Url | None = None
    agent_recursion_limit: int | None = Field(None, ge=1, le=1000)
    agent_history_max_tokens: int | None = Field(None, ge=1, le=10_000_000)
    data_root: _Path | None = None
    agent_thread_id: str | None = None
    agent_sqlite_path: str | None = None
    postgres_url: SecretStr | None = None
    langgraph_api_key: _Key | None = None
    env: str | None = None
    surefoot_model: str | None = None
    surefoot_embeddings_model: Annotated[str, AfterValidator(_embeddings_model)] | None = None
    surefoot_tokenizer: _Tokenizer = "tiktoken"
    surefoot_checkpoints: _Checkpoints = "standalone"
    surefoot_tools: Annotated[tuple[str, ...], BeforeValidator(_items)] = ()
    surefoot_mcp_config: _Path | None = None
    surefoot_agents: _Agents = ()
    surefoot_allowed_models: _Words = ()
    surefoot_approve_tools: _Words = ()
    surefoot_max_steps: int | None = Field(None, ge=1)
    surefoot_max_run_tokens: int | None = Field(None, ge=1)
    surefoot_max_run_cost: float | None = Field(None, gt=0, allow_inf_nan=False)
    surefoot_daily_allowance: float | None = Field(None, ge=0, allow_inf_nan=False)
    surefoot_prices: _Prices = ()
    surefoot_record_days: int = Field(30, ge=0, le=MOST_RECORD_DAYS)
    surefoot_max_token_budget: int | None = Field(None, ge=1, le=10_000_000)
    surefoot_api_keys: _UserKeys = ()
    surefoot_admins: Annotated[tuple[str, ...], BeforeValidator(_items)] = ()

    @property
    def default_model(self) -> str:
        return self.surefoot_model or f"deepseek:{self.deepseek_model.removeprefix('deepseek:')}"


def read_environment() -> Environment:
    """Read and validate the variables, raising a `ValueError` that names the bad ones."""
    return _read(Environment.model_fields)


def checkpoint_mode() -> str:
    return _only("surefoot_checkpoints").surefoot_checkpoints


def agent_key(name: str) -> str | None:
    """The key of the deployment that `SUREFOOT_AGENTS` has under this name."""
    variable = _key_variable(name)
    try:
        return _header_safe(SecretStr(_get(variable))).get_secret_value() or None
    except ValueError as invalid:
        raise ValueError(f"Invalid environment variable {variable}: {invalid}") from None


def own_prices() -> tuple[tuple[str, Price], ...]:
    return _only("surefoot_prices").surefoot_prices


def record_days() -> int:
    return _only("surefoot_record_days").surefoot_record_days


def _only(name: str) -> Environment:
    """One variable alone, for those that every turn asks for. It is validated when it changes."""
    return _validated(name, _get(name.upper()))


@lru_cache(maxsize=16)
def _validated(name: str, _value: str) -> Environment:
    return _read([name])


def _read(names: Iterable[str]) -> Environment:
    given = {name: value for name in names if (value := _get(name.upper()))}
    try:
        return Environment.model_validate(given)
    except ValidationError as invalid:
        # Values are left out, since one of them may be a key.
        problems = "; ".join(
            f"{str(error['loc'][0]).upper()}: {error['msg'].removeprefix('Value error, ')}"
            for error in invalid.errors()
        )
    raise ValueError(f"Invalid environment variable {problems}")


def provider_of(model: str) -> str:
    """DeepSeek's models may be named without their provider. For any other, it is then empty."""
    if ":" in model:
        return model.partition(":")[0]
    return "deepseek" if model.startswith("deepseek-") else ""


def configured_providers() -> set[str]:
    """The model providers for which this deployment has a key or an address."""
    return {
        provider
        for provider, variables in PROVIDER_VARIABLES.items()
        if any(_get(variable) for variable in variables)
    }


def clients_version() -> int:
    """A number that changes when a variable that some model's client reads does."""
    return hash(tuple(map(os.environ.get, _CLIENT_VARIABLES)))


def api_keys() -> list[str]:
    """The users' keys and those of services, so that they can be kept out of what we write."""
    ours = [key for name in os.environ if name.endswith(_SECRETS) and (key := _get(name))]
    return ours + [item.partition(":")[2] for item in _items(_get("SUREFOOT_API_KEYS"))]


def expand_variables(text: str) -> str:
    """Fill in `${NAME}`, `${env:NAME}` and `${NAME:-default}`, as MCP clients do."""

    def value(found: re.Match[str]) -> str:
        if not _get(found[1]) and found[2] is None:
            raise ValueError(f"it needs {found[1]}, which is not set")
        return _get(found[1]) or found[2]

    return re.sub(r"\$\{(?:env:)?(\w+)(?::-([^${}]*))?\}", value, text)


def without_own_variables(variables: Mapping[str, str]) -> dict[str, str]:
    """`variables` less every API key, and less all that this module reads."""
    own = {name.upper() for name in Environment.model_fields}.union(*PROVIDER_VARIABLES.values())
    return {
        name: value
        for name, value in variables.items()
        if name not in own and not name.endswith("_API_KEY")
    }


def _get(name: str) -> str:
    return os.environ.get(name, "").strip()
