"""Whether what an answer says it did matches the calls that were made, with no model call."""

from collections.abc import Mapping, Sequence

from langchain_core.messages import BaseMessage

from surefoot.reliability.actions import ToolFacts
from surefoot.reliability.deeds.announcements import announcements
from surefoot.reliability.deeds.conversation import Conversation, Misreport
from surefoot.reliability.deeds.failed_calls import failed_calls
from surefoot.reliability.deeds.missing_calls import missing_calls
from surefoot.reliability.deeds.references import invented_references
from surefoot.reliability.deeds.statements import read_reply

__all__ = ["Misreport", "misreports"]


def misreports(
    answer: str, earlier: Sequence[BaseMessage], tools: Mapping[str, ToolFacts]
) -> list[Misreport]:
    """Judge an answer by the whole conversation before it. Talk with no tools is not checked."""
    if not tools and not any(message.type == "tool" for message in reversed(earlier)):
        return []
    reply, conversation = read_reply(answer), Conversation(earlier, tools)
    found = list(failed_calls(reply, conversation)) or list(missing_calls(reply, conversation))
    found += [*invented_references(reply, conversation), *announcements(reply, conversation)]
    return list(dict.fromkeys(found))
