"""Sending one request to one model: under a deadline, watched as it streams, and paid for."""

import time
from collections.abc import Hashable
from typing import Any

from langchain_core.callbacks import BaseCallbackHandler, BaseCallbackManager, CallbackManager
from langchain_core.messages import AIMessage, AIMessageChunk, BaseMessage
from langchain_core.messages.ai import add_ai_message_chunks
from langchain_core.outputs import LLMResult
from langchain_core.runnables import Runnable, RunnableConfig
from langgraph.constants import TAG_NOSTREAM
from langgraph.errors import GraphBubbleUp

from surefoot.common.concurrency import Deadline, DeadlineExceeded
from surefoot.common.text import reasoning_text
from surefoot.loop.events import RetractEvent
from surefoot.loop.state import Usage
from surefoot.loop.step import Step
from surefoot.providers import PreparedModel
from surefoot.providers.known import diagnose_model, finish_of
from surefoot.providers.wire import WRITTEN_BY
from surefoot.reliability.errors import Failure
from surefoot.reliability.history import calls_of, current_turn, own_message
from surefoot.reliability.markup import read_written_call
from surefoot.reliability.repetition import is_runaway
from surefoot.reliability.replies import (
    PARTLY_ANSWERED,
    Defect,
    find_defect,
    finish_reason,
    settle_reply,
    unusable,
    with_call_made,
    without_inline_thinking,
)
from surefoot.reliability.tokens import message_tokens, text_tokens, total_tokens

# Unless the user has set a deadline, a stream is cut after these parts of it in silence.
_SILENT_START, _SILENT_GAP = 0.75, 0.5
_LONGEST_STREAM = 3600
_READING_ERRORS = (KeyError, TypeError, AttributeError, ValueError)
_CHECK_EVERY = 8000  # characters of a stream, for runaway repetition
_ABORTED = Failure("transient", "", status=500)  # how the circuit breaker counts an aborted reply


class Attempt(BaseCallbackHandler):
    run_inline = True
    raise_error = True

    def __init__(self, step: Step, model: PreparedModel) -> None:
        self.model = model
        self.reply: AIMessage | None = None
        """The settled reply, once there is one."""
        self.partial_answer: AIMessage | None = None
        self.usage: Usage | None = None
        self.duration_ms = 0
        self._step = step
        self._received: AIMessage | None = None
        self._client_error: BaseException | None = None
        self._message_id: str | None = None
        self._words: list[str] = []
        self._arguments: list[str] = []
        self._usage_with_words = False  # so its usage is no sign that the stream has ended
        self._unchecked = 0  # characters since the last look for repetition
        self._call_chunks: list[AIMessageChunk] = []
        self._has_events = self._is_streamed = self._is_shown = self._over = False
        self._silence: tuple[Deadline, float] | None = None
        self._started = time.monotonic()
        self._answers_before = model.health.answers

    @property
    def others_were_answered(self) -> bool:
        """Whether the model has answered another request while this one was under way."""
        return self.model.health.answers > self._answers_before + (self._received is not None)

    async def send(
        self,
        runnable: Runnable[Any, Any],
        messages: list[BaseMessage],
        seconds: float | None,
        *,
        stream: bool = True,
    ) -> Any:
        config, self._is_shown = self._config(stream), stream
        health, was_paid_for = self.model.health, False
        try:
            result = await self._step.invoke(
                runnable, messages, config, self._deadline(seconds, config)
            )
        except GraphBubbleUp:
            raise
        except Exception as error:
            health.record(self.diagnose(error), self._caller())
            was_paid_for = self._is_streamed or isinstance(error, DeadlineExceeded)
            raise
        else:
            if self._received is None and isinstance(result, AIMessage):
                self._received = result
            is_aborted = self._received and self._finish(self._received) == "aborted"
            health.record(_ABORTED if is_aborted else None, self._caller())
            return result
        finally:
            self._over = True
            self.duration_ms = round((time.monotonic() - self._started) * 1000)
            if self._received is not None or was_paid_for:
                self.usage = self._usage(messages)
                self._step.spend(self.usage)

    def settle(
        self, received: AIMessage, *, may_call: bool, was_told: bool = False
    ) -> tuple[AIMessage, Defect | None]:
        """The reply as it may be stored, and why it cannot be used if there is a reason.

        If the model `was_told` to make the call that it wrote as text, and replies with nothing but
        that call, then it means it and knows no other way. A tool that is safe to repeat also runs
        if the model goes on talking after the call.
        """
        step, chunks, finish = self._step, self._call_chunks, self._finish(received)
        streamed = add_ai_message_chunks(*chunks).tool_call_chunks if chunks else []
        turn, tools = current_turn(step.messages), step.spec.tools_by_name
        question = turn[0].text if turn else ""
        made = [call for message in turn for call in calls_of(message)]
        taken = {call["id"] or "" for call in made}
        reply = without_inline_thinking(received)
        if written := not calls_of(reply) and read_written_call(reply.text, tools):
            is_safe = (tools[written.name].metadata or {}).get("idempotent") is True
            is_meant = was_told and not written.before and (is_safe or not written.after)
            if any((call["name"], call["args"]) == written[:2] for call in made):
                tools = {} if written.before else tools  # it only reports what it has done
            elif is_meant and may_call and finish is None:
                reply = with_call_made(reply, written)
        if reply is not received and self._is_streamed:
            self.retract()  # what is on screen is not what is kept
            reply = own_message(reply)
        reply = settle_reply(reply, streamed, taken, is_cut=finish is not None)
        reply.response_metadata[WRITTEN_BY] = self.model.author
        if reply.id in [message.id for message in step.messages]:
            reply = own_message(reply)  # under the same id, it would replace the earlier message
        defect = find_defect(reply, finish, tools, question, may_call=may_call)
        self.reply = reply
        if defect in PARTLY_ANSWERED and reply.text.strip() and not calls_of(reply):
            is_clean = find_defect(reply, None, tools, question, may_call=False) is None
            self.partial_answer = reply if is_clean else None
        return reply, defect

    def require_finish(self) -> None:
        """A parser may complete JSON that was cut off, so its result proves nothing."""
        if self._received and (defect := self._finish(self._received)):
            raise unusable(defect, self._received)

    def diagnose(self, error: Exception) -> Failure:
        # Our hooks mark an error in reading a reply. Without them, its type has to tell.
        tripped = error is self._client_error and isinstance(error, _READING_ERRORS)
        had_reply = self._is_streamed or (tripped and self.model.is_opaque)
        return diagnose_model(error, self.model.keys, had_reply=had_reply)

    def retract(self) -> None:
        """Tell clients to take whatever this attempt streamed off the screen."""
        if self._is_shown and (message_id := self._message_id):
            self._message_id = None
            self._step.emit(
                RetractEvent(type="retract", message_id=message_id, reason="failed", claims=[])
            )

    def on_chat_model_start(self, *args: Any, **kwargs: Any) -> None:
        """Without this, LangChain renders the whole request as text for `on_llm_start`."""

    def on_llm_new_token(self, token: Any, *, chunk: Any = None, **kwargs: Any) -> None:
        self._stop_if_over()
        if isinstance(message := getattr(chunk, "message", None), AIMessageChunk):
            message.name = self._step.spec.name  # so that the stream says who is speaking
            self._usage_with_words |= bool(message.usage_metadata and message.content)
            if message.tool_call_chunks:
                self._call_chunks.append(message)
            if not self._has_events:
                arguments = "".join(call["args"] or " " for call in message.tool_call_chunks)
                self._on_piece(message.id, reasoning_text(message) + message.text, arguments)

    def on_stream_event(self, event: Any, **kwargs: Any) -> None:
        """Under `stream_events(version="v3")`, most clients report here and not by tokens."""
        self._stop_if_over()
        self._has_events, delta = True, event.get("delta") or {}
        words = delta.get("text") or delta.get("reasoning") or ""
        self._on_piece(event.get("id"), words, delta.get("args") or "")

    def on_llm_end(self, response: LLMResult, **kwargs: Any) -> None:
        self._stop_if_over()
        if isinstance(message := getattr(response.generations[0][0], "message", None), AIMessage):
            self._received, self._message_id = message, message.id

    def on_llm_error(self, error: BaseException, **kwargs: Any) -> None:
        self._client_error = error

    def _on_piece(self, message_id: str | None, words: str, arguments: str) -> None:
        self._is_streamed, self._message_id = True, self._message_id or message_id
        if not (words or arguments):
            return
        self._words.append(words)
        self._arguments.append(arguments)
        if self._silence and time.monotonic() - self._started < _LONGEST_STREAM:
            self._silence[0].renew(self._silence[1])
        self._unchecked += len(words) + len(arguments)
        if self._unchecked >= _CHECK_EVERY and self._step.spec.error_handling:
            self._unchecked = 0
            if is_runaway("".join(self._words)) or is_runaway("```" + "".join(self._arguments)):
                raise unusable("runaway")

    def _stop_if_over(self) -> None:
        # A thread that missed its deadline cannot be killed. This ends it, before it streams.
        if self._over:
            raise TimeoutError("the reply came after its deadline, and is ignored")

    def _finish(self, reply: AIMessage) -> Defect | None:
        """A stream that gave no reason for its end was cut, unless this model never gives one."""
        health, ending = self.model.health, self.model.profile.streams_end_with
        if (defect := finish_of(reply)) or finish_reason(reply):
            health.gives_finish_reason |= bool(finish_reason(reply))
            return defect
        if not self._is_streamed or self.model.may_omit_finish:
            return None
        ended = reply.usage_metadata and not (self._usage_with_words or self._has_events)
        is_known = ending == "reason" or (ending == "reason or usage" and not ended)
        return "aborted" if is_known or health.gives_finish_reason else None

    def _deadline(self, seconds: float | None, config: RunnableConfig) -> float | Deadline | None:
        handling = self._step.spec.error_handling
        if seconds is None or (handling and "model_timeout" in handling.model_fields_set):
            return seconds
        handlers = getattr(config["callbacks"], "handlers", ())
        deadline = Deadline(seconds * (_SILENT_START if self.model.streams(handlers) else 1))
        self._silence = deadline, seconds * _SILENT_GAP
        return deadline

    def _caller(self) -> Hashable:
        """Who is asking: the signed-in user, or else the thread, or else this run."""
        user = getattr(self._step.runtime.server_info, "user", None)
        thread = self._step.config.get("configurable", {}).get("thread_id")
        task = self._step.config.get("metadata", {}).get("langgraph_checkpoint_ns")
        return str(user.identity if user else thread or task)

    def _usage(self, request: list[BaseMessage]) -> Usage:
        """The provider's figures, or our own count where it gives none."""
        reply = self._received
        if reply and (given := reply.usage_metadata):
            return Usage(
                model_calls=1,
                input_tokens=given["input_tokens"],
                cached_tokens=given.get("input_token_details", {}).get("cache_read", 0),
                output_tokens=given["output_tokens"],
            )
        streamed = "".join([*self._words, *self._arguments])
        return Usage(
            model_calls=int(reply is not None),
            input_tokens=total_tokens(request),
            cached_tokens=0,
            output_tokens=message_tokens(reply) if reply else text_tokens(streamed),
        )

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
