"""The `generate_structured_response` node."""

from dataclasses import dataclass, replace
from typing import Any

from langchain_core.messages import SystemMessage
from langchain_core.runnables import Runnable

from surefoot.loop.model_call import ModelCall, ModelsFailed
from surefoot.loop.request import Request
from surefoot.loop.step import Step
from surefoot.loop.view import View
from surefoot.providers import chat_model_in
from surefoot.reliability.errors import UnusableReply
from surefoot.reliability.tokens import schema_text


@dataclass(frozen=True)
class ResponseFormat:
    schema: Any
    prompt: SystemMessage | None

    @classmethod
    def read(cls, given: Any) -> "ResponseFormat":
        if isinstance(given, tuple):
            return cls(given[1], SystemMessage(given[0]))
        return cls(given, None)

    def ask_of(self, model: Runnable[Any, Any]) -> Runnable[Any, Any]:
        chat_model = chat_model_in(model)
        if chat_model is None:
            raise TypeError(f"response_format needs a chat model, but `model` is a {type(model)}")
        return chat_model.with_structured_output(self.schema)


async def structured_response(step: Step, response_format: ResponseFormat) -> None:
    step = replace(step, spec=replace(step.spec, prompt=response_format.prompt))  # shares `update`
    call = ModelCall(
        step,
        Request(step, View(step), schemas=schema_text([response_format.schema])),
        form=lambda model: response_format.ask_of(model.bare),
        accept=lambda response, *_: _present(response),
    )
    try:
        step.update["structured_response"] = await call.result()
        return
    except ModelsFailed as failed:
        error = failed.error
    raise error


def _present(response: Any) -> Any:
    if response is None:
        raise UnusableReply("The reply did not have the structure that was asked for.")
    return response
