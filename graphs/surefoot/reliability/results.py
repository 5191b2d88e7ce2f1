"""What the model is told about a tool call."""

from typing import Any

from langchain_core.messages import ToolMessage

from surefoot.common.text import plain_text, storable
from surefoot.environment.redaction import redact, without_keys
from surefoot.reliability.errors import Category, Failure

_ADVICE: dict[Category, str] = {
    "timeout": "The tool may still be running, so the outcome is unknown. Do not assume that it "
    "failed, and check before you repeat anything that has side effects.",
    "rate_limit": "The service is limiting requests. Use another way, or tell the user.",
    "transient": "The fault may pass. Try again only if that is safe, or use another way.",
    "permanent": "Correct the arguments, use another way, or tell the user.",
}


def failure_text(tool: str, failure: Failure, attempts: int) -> str:
    what = "timed out" if failure.category == "timeout" else "failed"
    times = f" after {attempts} attempts" if attempts > 1 else ""
    return f"Error: {tool} {what}{times} ({failure.message}). {_ADVICE[failure.category]}"


def readable_result(result: ToolMessage) -> str | list[Any]:
    """A result's content, encodable and without keys.

    Providers are not sent a result's status, so the text of a failure has to say that it is one.
    """
    content: str | list[Any] = without_keys(storable(result.content))
    if result.status != "error":
        return content
    text = redact(plain_text(content))
    return text if text.lower().startswith("error") else f"Error: {text}"
