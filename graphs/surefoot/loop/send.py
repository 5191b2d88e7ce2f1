"""Sending one request to one model: under a deadline, watched as it streams, and paid for."""

import time
from typing import Any

from langchain_core.callbacks import BaseCallbackHandler, BaseCallbackManager, CallbackManager
from langchain_core.messages import AIMessage, AIMessageChunk, BaseMessage
from langchain_core.messages.ai import add_ai_message_chunks
from langchain_core.outputs import LLMResult
from langchain_core.runnables import Runnable, RunnableConfig
from langgraph.constants import TAG_NOSTREAM

from surefoot.loop.events import RetractEvent
from surefoot.loop.state import Usage
from surefoot.loop.step import Step
from surefoot.providers import PreparedModel
from surefoot.reliability.history import calls_of, current_turn, own_message
from surefoot.reliability.replies import Defect, find_defect, settle_reply
from surefoot.reliability.tokens import message_tokens, total_tokens


class Attempt(BaseCallbackHandler):
    run_inline = True
    raise_error = True

    def __init__(self, step: Step, model: PreparedModel) -> None:
        self.model = model
        self._step = step
        self._call_chunks: list[AIMessageChunk] = []
        self._reply: AIMessage | None = None
        self._over = False
        self._message_id: str | None = None
        self.usage: Usage | None = None
        self.duration_ms = 0

    async def send(
        self,
        runnable: Runnable[Any, Any],
        messages: list[BaseMessage],
        deadline: float | None,
        *,
        stream: bool = True,
    ) -> Any:
        started = time.monotonic()
        try:
            result = await self._step.invoke(runnable, messages, self._config(stream), deadline)
            if self._reply is None and isinstance(result, AIMessage):
                self._reply = result
            return result
        finally:
            self._over = True
            self.duration_ms = round((time.monotonic() - started) * 1000)
            if self._reply is not None:
                self.usage = _usage(messages, self._reply)
                self._step.spend(self.usage)

    def settle(self, received: AIMessage, *, may_call: bool) -> tuple[AIMessage, Defect | None]:
        """The reply as it may be stored, and why it cannot be used if there is a reason."""
        thread, chunks = self._step.messages, self._call_chunks
        streamed = add_ai_message_chunks(*chunks).tool_call_chunks if chunks else []
        taken = {call["id"] or "" for message in current_turn(thread) for call in calls_of(message)}
        reply = settle_reply(received, streamed, taken)
        if any(message.id == reply.id for message in thread):
            reply = own_message(reply)  # under the same id, it would replace the earlier message
        return reply, find_defect(reply, may_call=may_call)

    def retract(self) -> None:
        """Tell clients to take whatever this attempt streamed off the screen."""
        if message_id := self._message_id:
            self._step.emit(
                RetractEvent(type="retract", message_id=message_id, reason="failed", claims=[])
            )

    def on_chat_model_start(self, *args: Any, **kwargs: Any) -> None:
        """Without this, LangChain renders the whole request as text for `on_llm_start`."""

    def on_llm_new_token(self, token: Any, *, chunk: Any = None, **kwargs: Any) -> None:
        self._stop_if_over()
        if isinstance(message := getattr(chunk, "message", None), AIMessageChunk):
            self._message_id = self._message_id or message.id
            message.name = self._step.spec.name  # so that the stream says who is speaking
            if message.tool_call_chunks:
                self._call_chunks.append(message)

    def on_llm_end(self, response: LLMResult, **kwargs: Any) -> None:
        self._stop_if_over()
        if isinstance(message := getattr(response.generations[0][0], "message", None), AIMessage):
            self._reply, self._message_id = message, message.id

    def _stop_if_over(self) -> None:
        # A thread that missed its deadline cannot be killed. This ends it, before it streams.
        if self._over:
            raise TimeoutError("the reply came after its deadline, and is ignored")

    def _config(self, stream: bool) -> RunnableConfig:
        config = self._step.config
        given = config.get("callbacks")
        if isinstance(given, BaseCallbackManager):
            callbacks = given.copy()
        else:
            callbacks = CallbackManager(list(given or ()), list(given or ()))
        callbacks.handlers.insert(0, self)
        callbacks.inheritable_handlers.insert(0, self)
        tags = [*config.get("tags", ()), *([] if stream else [TAG_NOSTREAM])]
        return {**config, "callbacks": callbacks, "tags": tags}


def _usage(request: list[BaseMessage], reply: AIMessage) -> Usage:
    """The provider's figures, or our own count where it gives none."""
    given = reply.usage_metadata
    return Usage(
        model_calls=1,
        input_tokens=given["input_tokens"] if given else total_tokens(request),
        cached_tokens=given.get("input_token_details", {}).get("cache_read", 0) if given else 0,
        output_tokens=given["output_tokens"] if given else message_tokens(reply),
    )
