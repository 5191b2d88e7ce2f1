"""The note that goes to the model in place of a rejected draft."""

from surefoot.reliability.grounding.result import GroundingResult
from surefoot.reliability.grounding.text import clip

MAX_CLAIMS = 8
MAX_DRAFT_CHARS = 1500

_REMEDY = (
    "Write the whole answer again, in the user's language. Take figures, dates, links, names and "
    "quotations only from the tool results and the user's messages, and show the numbers behind "
    "any that you work out. If something is missing, call a tool to get it, or say that you do "
    "not know. Do not mention the draft or this check."
)


def retry_guidance(draft: str, result: GroundingResult) -> str:
    """Tell the model what was wrong with a draft that it can no longer see, and what to do."""
    parts = [
        "Your draft answer was withheld from the user because the evidence in this conversation "
        "does not support all of it.",
        f"<draft>\n{clip(draft, MAX_DRAFT_CHARS)}\n</draft>",
    ]
    if claims := result.ungrounded_claims:
        lines = [f"- {clip(claim)}" for claim in claims[:MAX_CLAIMS]]
        if len(claims) > MAX_CLAIMS:
            lines.append(f"- and {len(claims) - MAX_CLAIMS} more")
        parts.append("\n".join(["These claims are unsupported:", *lines]))
    return "\n\n".join([*parts, _REMEDY])
