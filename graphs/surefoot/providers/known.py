"""Which profile a client has, and what any provider's errors and finish reasons mean."""

from collections.abc import Iterable
from typing import Any
from urllib.parse import urlsplit

from langchain_core.messages import AIMessage

from surefoot.internals.clients import uses_responses_api
from surefoot.providers.anthropic import ANTHROPIC
from surefoot.providers.bedrock import BEDROCK, BEDROCK_CLAUDE, BEDROCK_NOVA, model_of
from surefoot.providers.compatible import COMPATIBLE, COMPATIBLE_RESPONSES
from surefoot.providers.deepseek import DEEPSEEK
from surefoot.providers.gemini import GEMINI
from surefoot.providers.ollama import OLLAMA
from surefoot.providers.openai import OPENAI, RESPONSES
from surefoot.providers.profile import Profile
from surefoot.reliability.errors import Category, Failure, diagnose
from surefoot.reliability.replies import Defect, finish_defect

UNKNOWN = Profile("unknown")

# By name, since most of these classes are in packages that may not be installed.
_BY_CLASS = {
    "ChatDeepSeek": DEEPSEEK,
    "ChatAnthropic": ANTHROPIC,
    "ChatGoogleGenerativeAI": GEMINI,
    "ChatOllama": OLLAMA,
    "ChatBedrockConverse": BEDROCK,
    "AzureChatOpenAI": OPENAI,
    "BaseChatOpenAI": COMPATIBLE,
}
# A gateway passes on the words of whichever provider is behind it, so all of them count everywhere.
_ERRORS = {word: meaning for p in _BY_CLASS.values() for word, meaning in p.errors.items()}
_FINISHES = {word: defect for p in _BY_CLASS.values() for word, defect in p.finishes.items()}


def profile_of(client: Any, options: dict[str, Any]) -> Profile:
    """`options` are those of its calls, by which `ChatOpenAI` chooses between two APIs."""
    kinds = (k.__name__ for k in type(client).__mro__ if k.__module__.startswith("langchain_"))
    profile = next((_BY_CLASS[kind] for kind in kinds if kind in _BY_CLASS), UNKNOWN)
    if profile is BEDROCK:
        model = model_of(client)
        return BEDROCK_CLAUDE if "claude" in model else BEDROCK_NOVA if "nova" in model else BEDROCK
    if profile not in (OPENAI, COMPATIBLE):
        return profile
    is_openai = profile is OPENAI or _is_openai(str(profile.url(client)))
    if uses_responses_api(client, options):
        return RESPONSES if is_openai else COMPATIBLE_RESPONSES
    return OPENAI if is_openai else COMPATIBLE


def _is_openai(url: str) -> bool:
    return (urlsplit(url).hostname or "").endswith(("api.openai.com", ".openai.azure.com"))


def classify_error(error: BaseException) -> Category:
    """The category of a model's or a tool's exception."""
    return diagnose(error, meanings=_ERRORS).category


def diagnose_model(error: BaseException, keys: Iterable[str], *, had_reply: bool) -> Failure:
    return diagnose(error, meanings=_ERRORS, keys=keys, from_model=True, had_reply=had_reply)


def finish_of(reply: AIMessage) -> Defect | None:
    return finish_defect(reply, _FINISHES)
