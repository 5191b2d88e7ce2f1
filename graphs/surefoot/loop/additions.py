"""What code adds to a turn: a briefing before the question, and a postscript after the answer."""

from langchain_core.messages import AIMessage, AIMessageChunk, BaseMessage, SystemMessage
from langgraph.graph.message import push_message

from surefoot.common.text import storable
from surefoot.loop.state import BRIEFING, read
from surefoot.loop.step import Step
from surefoot.reliability.history import current_turn

_POSTSCRIPT_AT = "postscript_at"


async def briefing(step: Step) -> list[BaseMessage]:
    """Kept in the state for the turn, so that grounding checks against what the model saw."""
    if step.spec.briefing is None:
        return []
    known = step.update.get(BRIEFING) or read(step.state, BRIEFING, {})
    name = step.spec.name or ""
    if name not in known:
        text = storable(await step.spec.briefing(step.runner, step.runtime))
        step.update[BRIEFING] = known = {**known, name: text}
    return [SystemMessage(known[name])] if known[name] else []


def with_postscript(step: Step, answer: AIMessage, *, streamed: bool) -> AIMessage:
    text = step.spec.postscript(current_turn(step.messages)) if step.spec.postscript else ""
    if not text:
        return answer
    addition = f"\n\n{storable(text)}"
    if streamed:  # otherwise the stream gets the whole message when the node ends
        push_message(
            AIMessageChunk(content=addition, id=answer.id, name=answer.name), state_key=None
        )
    metadata = {**answer.response_metadata, _POSTSCRIPT_AT: len(answer.text)}
    return answer.model_copy(
        update={"content": answer.text + addition, "response_metadata": metadata}
    )


def without_postscript(message: BaseMessage) -> BaseMessage:
    """The model's own words. Shown the postscript as its own, it would learn to type one."""
    at = message.response_metadata.get(_POSTSCRIPT_AT)
    return message if at is None else message.model_copy(update={"content": message.text[:at]})
