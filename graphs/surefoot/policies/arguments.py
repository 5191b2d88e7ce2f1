"""Arguments: decode those whose meaning is certain, and refuse those that a tool does not take."""

from langchain_core.messages import AIMessage, ToolCall
from langchain_core.tools import BaseTool

from surefoot.common.text import storable
from surefoot.loop.policy import CallOutcome, RunCall
from surefoot.loop.step import Step
from surefoot.loop.tool_call import refuse
from surefoot.policies.option import OptionPolicy
from surefoot.reliability.arguments import encoded_twice, parameters_of
from surefoot.reliability.history import AnyCall, calls_of, pending_calls, with_calls

_FAILURES = "tool_call_parse_failures"


class Arguments(OptionPolicy):
    """It is always on. The reply is stored decoded, so an approver sees what will run."""

    async def after_model(self, step: Step, reply: AIMessage) -> AIMessage:
        calls = [_decoded(step, call) for call in calls_of(reply)]
        if calls == calls_of(reply):
            return reply
        valid = [call for call in calls if call["type"] == "tool_call"]
        invalid = [call for call in calls if call["type"] == "invalid_tool_call"]
        metadata = dict(reply.response_metadata)
        ids = {call["id"] for call in invalid}
        if failures := [failure for failure in metadata.pop(_FAILURES, ()) if failure["id"] in ids]:
            metadata[_FAILURES] = failures
        return with_calls(reply, valid, invalid).model_copy(update={"response_metadata": metadata})

    async def around_tool(
        self, step: Step, call: AnyCall, tool: BaseTool | None, run: RunCall
    ) -> CallOutcome:
        refusal = _refusal(step, call, tool)
        return refuse(step, call, refusal) if refusal else await run()


def _decoded(step: Step, call: AnyCall) -> AnyCall:
    name, given = call["name"] or "", call["args"]
    arguments = given if isinstance(given, dict) else encoded_twice(given)
    if arguments is None or (tool := step.spec.tool_named(name)) is None:
        return call
    arguments = parameters_of(tool).decode(name, arguments)
    if arguments == given:
        return call
    return ToolCall(type="tool_call", name=name, args=storable(arguments), id=call["id"])


def _refusal(step: Step, call: AnyCall, tool: BaseTool | None) -> str | None:
    if tool is None or not isinstance(call["args"], dict):
        return None
    if not parameters_of(tool).refusal(call["args"]):
        return None
    # Other middleware may have added arguments on purpose, so the stored call is what counts.
    stored = next((c for c in pending_calls(step.messages) if c["id"] == call["id"]), call)
    return parameters_of(tool).refusal(stored["args"]) if isinstance(stored["args"], dict) else None
