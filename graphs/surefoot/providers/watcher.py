"""Watching one model call through LangChain's callbacks, as its reply streams in."""

from collections.abc import Callable
from typing import Any

from langchain_core.callbacks import BaseCallbackHandler, BaseCallbackManager, CallbackManager
from langchain_core.messages import AIMessage, AIMessageChunk, ToolCallChunk
from langchain_core.messages.ai import add_ai_message_chunks
from langchain_core.outputs import LLMResult

from surefoot.common.text import reasoning_text
from surefoot.reliability.repetition import is_runaway
from surefoot.reliability.replies import unusable

_CHECK_EVERY = 8000  # characters, for runaway repetition
_READING_ERRORS = (KeyError, TypeError, AttributeError, ValueError)


class Watcher(BaseCallbackHandler):
    run_inline = True
    raise_error = True

    def __init__(self, speaker: str | None, *, stops_runaways: bool) -> None:
        self.on_progress: Callable[[], None] = lambda: None
        self.is_over = False
        """Set it when the call is given up, so that whatever comes later is ignored."""
        self.received: AIMessage | None = None
        self.message_id: str | None = None
        self.run_id: object = None
        """LangChain names a reply after this, unless the provider has given it an id."""
        self.is_streamed = False
        self.usage_marks_the_end = True
        """It does not on a server that sends its usage with every chunk."""
        self._speaker = speaker
        self._stops_runaways = stops_runaways
        self._words: list[str] = []
        self._arguments: list[str] = []
        self._call_chunks: list[AIMessageChunk] = []
        self._unchecked = 0
        self._has_events = False
        self._client_error: BaseException | None = None

    def ahead_of(self, given: Any) -> BaseCallbackManager:
        """The run's own callbacks, with this one first."""
        if isinstance(given, BaseCallbackManager):
            callbacks = given.copy()
        else:
            callbacks = CallbackManager(list(given or ()), list(given or ()))
        callbacks.handlers.insert(0, self)
        callbacks.inheritable_handlers.insert(0, self)
        return callbacks

    @property
    def streamed_text(self) -> str:
        return "".join([*self._words, *self._arguments])

    @property
    def streamed_calls(self) -> list[ToolCallChunk]:
        """The tool calls as the provider spelled them, before LangChain completed their JSON."""
        chunks = self._call_chunks
        return add_ai_message_chunks(*chunks).tool_call_chunks if chunks else []

    def client_tripped(self, error: BaseException) -> bool:
        """Whether the client raised it, and it is of a kind that an unreadable reply causes."""
        return error is self._client_error and isinstance(error, _READING_ERRORS)

    def on_chat_model_start(self, *args: Any, **kwargs: Any) -> None:
        """Without this, LangChain renders the whole request as text for `on_llm_start`."""

    def on_llm_new_token(self, token: Any, *, chunk: Any = None, **kwargs: Any) -> None:
        self._stop_if_over()
        if isinstance(message := getattr(chunk, "message", None), AIMessageChunk):
            message.name = self._speaker  # so that the stream says who is speaking
            if message.usage_metadata and message.content:
                self.usage_marks_the_end = False
            if message.tool_call_chunks:
                self._call_chunks.append(message)
            if not self._has_events:
                arguments = "".join(call["args"] or " " for call in message.tool_call_chunks)
                self._on_piece(message.id, reasoning_text(message) + message.text, arguments)

    def on_stream_event(self, event: Any, **kwargs: Any) -> None:
        """Under `stream_events(version="v3")`, most clients report here and not by tokens."""
        self._stop_if_over()
        self._has_events, self.usage_marks_the_end = True, False
        delta = event.get("delta") or {}
        words = delta.get("text") or delta.get("reasoning") or ""
        self._on_piece(event.get("id"), words, delta.get("args") or "")

    def on_llm_end(self, response: LLMResult, **kwargs: Any) -> None:
        self._stop_if_over()
        if isinstance(message := getattr(response.generations[0][0], "message", None), AIMessage):
            self.received, self.message_id, self.run_id = message, message.id, kwargs.get("run_id")

    def on_llm_error(self, error: BaseException, **kwargs: Any) -> None:
        self._client_error = error

    def _on_piece(self, message_id: str | None, words: str, arguments: str) -> None:
        self.is_streamed, self.message_id = True, self.message_id or message_id
        if not (words or arguments):
            return  # an empty chunk only keeps the connection alive
        self.on_progress()
        self._words.append(words)
        self._arguments.append(arguments)
        self._unchecked += len(words) + len(arguments)
        if self._unchecked >= _CHECK_EVERY and self._stops_runaways:
            self._unchecked = 0
            # Arguments are judged as code, which has more reason to repeat itself.
            if is_runaway("".join(self._words)) or is_runaway("```" + "".join(self._arguments)):
                raise unusable("runaway")

    def _stop_if_over(self) -> None:
        # A thread that missed its deadline cannot be killed. This ends it, before it streams.
        if self.is_over:
            raise TimeoutError("the reply came after its deadline, and is ignored")
