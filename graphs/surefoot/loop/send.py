"""Sending one request to one model: under a deadline, watched as it streams, and paid for."""

import time
from asyncio import CancelledError
from collections.abc import Hashable, Mapping
from contextlib import nullcontext
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage
from langchain_core.runnables import Runnable, RunnableConfig
from langchain_core.tools import BaseTool
from langgraph.constants import TAG_NOSTREAM
from langgraph.errors import GraphBubbleUp

from surefoot.common.concurrency import Deadline, DeadlineExceeded
from surefoot.internals.streams import without_events
from surefoot.loop import display
from surefoot.loop.state import Usage
from surefoot.loop.step import Step
from surefoot.providers import PreparedModel
from surefoot.providers.known import diagnose_model, finish_of
from surefoot.providers.prices import cost_of, load_prices
from surefoot.providers.watcher import Watcher
from surefoot.providers.wire import WRITTEN_BY
from surefoot.reliability.actions import is_safe
from surefoot.reliability.errors import Failure
from surefoot.reliability.history import calls_in, calls_of, own_message
from surefoot.reliability.markup import read_written_call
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
_ABORTED = Failure("transient", "", status=500)  # how the circuit breaker counts an aborted reply


class Attempt:
    def __init__(self, step: Step, model: PreparedModel, side_call: str | None = None) -> None:
        """`side_call` says what a call is for, if its reply is no part of the conversation."""
        self._side_call = side_call
        self.model = model
        self.reply: AIMessage | None = None
        """The settled reply, once there is one."""
        self.partial_answer: AIMessage | None = None
        self.failure: Failure | None = None
        """Why `send` raised, if it did."""
        self.usage: Usage | None = None
        self.duration_ms = 0
        self._step = step
        self._seen = Watcher(step.spec.name, stops_runaways=step.spec.error_handling is not None)
        self._finish: Defect | None = None
        self._is_shown = False
        self._answers_before = model.health.answers

    @property
    def others_were_answered(self) -> bool:
        """Whether the model has answered another request while this one was under way."""
        return self.model.health.answers > self._answers_before + (self._seen.received is not None)

    async def send(
        self,
        runnable: Runnable[Any, Any],
        messages: list[BaseMessage],
        seconds: float | None,
        *,
        stream: bool = True,
    ) -> Any:
        step = self._step
        if step.span is None:
            return await self._send(runnable, messages, seconds, stream)
        failed = sum(fault["source"] == "model" for fault in step.update.get("errors", ()))
        given = {"surefoot.side_call": self._side_call, "surefoot.attempt": failed + 1}
        if self._side_call:
            del given["surefoot.attempt"]
        with step.span.chat(step.config, step.spec.name, self.model, given) as facts:
            try:
                return await self._send(runnable, messages, seconds, stream)
            finally:
                facts |= step.span.replied(self._seen.received, self.usage, self.failure)

    async def _send(
        self,
        runnable: Runnable[Any, Any],
        messages: list[BaseMessage],
        seconds: float | None,
        stream: bool,
    ) -> Any:
        await load_prices(self._step.runner)
        step, seen, started = self._step, self._seen, time.monotonic()
        callbacks = seen.ahead_of(step.config.get("callbacks"))
        self._is_shown = stream and step.spec.stream_drafts
        tags = [*step.config.get("tags", ()), *([] if self._is_shown else [TAG_NOSTREAM])]
        config: RunnableConfig = {**step.config, "callbacks": callbacks, "tags": tags}
        deadline, was_paid_for = self._deadline(seconds, callbacks.handlers), False
        if step.spec.wrap_model:
            runnable = step.spec.wrap_model(step, self.model, runnable)
        try:
            # Side calls are hidden too, since a judge is sent the draft.
            with nullcontext() if step.spec.stream_drafts else without_events(config):
                result = await step.invoke(runnable, messages, config, deadline)
        except GraphBubbleUp:
            raise
        except (CancelledError, KeyboardInterrupt):
            was_paid_for = True  # the provider has the request
            raise
        except Exception as error:
            self.failure = self.diagnose(error)
            self.model.health.record(self.failure, self._caller())
            was_paid_for = seen.is_streamed or isinstance(error, DeadlineExceeded)
            raise
        else:
            if seen.received is None and isinstance(result, AIMessage):
                seen.received = result
            if self._is_shown and seen.is_streamed and seen.received and seen.message_id:
                step.streamed[seen.message_id] = seen.received
            self._finish = self._finish_of(seen.received) if seen.received else None
            self.model.health.record(
                _ABORTED if self._finish == "aborted" else None, self._caller()
            )
            return result
        finally:
            seen.is_over = True
            self.duration_ms = round((time.monotonic() - started) * 1000)
            if seen.received is not None or was_paid_for:
                self.usage = self._usage(messages)
                if (cost := cost_of(self.model, self.usage, seen.received)) is not None:
                    self.usage["cost"] = cost
                await step.spend(self.usage)

    def settle(
        self,
        received: AIMessage,
        tools: Mapping[str, BaseTool],
        *,
        may_call: bool,
        was_told: bool = False,
    ) -> tuple[AIMessage, Defect | None]:
        """The reply as it may be stored, and why it cannot be used if there is a reason.

        If the model `was_told` to make the call that it wrote as text, and replies with nothing but
        that call, then it means it and knows no other way. A tool that is safe to repeat also runs
        if the model goes on talking after the call.
        """
        step, finish = self._step, self._finish
        question = step.turn[0].text if step.turn else ""
        made = step.read_once(calls_in, step.turn)
        taken = {call["id"] or "" for call in made}
        reply = without_inline_thinking(received)
        if written := not calls_of(reply) and read_written_call(reply.text, tools):
            is_harmless = is_safe(tools[written.name].metadata)
            is_meant = was_told and not written.before and (is_harmless or not written.after)
            if any((call["name"], call["args"]) == written[:2] for call in made):
                tools = {} if written.before else tools  # it only reports what it has done
            elif is_meant and may_call and finish is None:
                reply = with_call_made(reply, written)
        if reply is not received and self._seen.is_streamed:
            self.retract()  # what is on screen is not what is kept
            reply = own_message(reply)
        reply = settle_reply(reply, self._seen.streamed_calls, taken, is_cut=finish is not None)
        reply.response_metadata[WRITTEN_BY] = self.model.author
        is_new = self._seen.run_id and str(self._seen.run_id) in (reply.id or "")
        if not is_new and any(message.id == reply.id for message in step.messages):
            reply = own_message(reply)  # under the same id, it would replace the earlier message
        defect = find_defect(reply, finish, tools, question, may_call=may_call)
        self.reply = reply
        if defect in PARTLY_ANSWERED and reply.text.strip() and not calls_of(reply):
            is_clean = find_defect(reply, None, tools, question, may_call=False) is None
            self.partial_answer = reply if is_clean else None
        return reply, defect

    def require_finish(self) -> None:
        """A parser may complete JSON that was cut off, so its result proves nothing."""
        if self._finish:
            raise unusable(self._finish, self._seen.received)

    def diagnose(self, error: Exception) -> Failure:
        # Our hooks mark an error in reading a reply. Without them, its type has to tell.
        tripped = self.model.is_opaque and self._seen.client_tripped(error)
        had_reply = self._seen.is_streamed or tripped
        return diagnose_model(error, self.model.keys, had_reply=had_reply)

    def retract(self) -> None:
        """Tell clients to take whatever this attempt streamed off the screen."""
        if self._is_shown and (message_id := self._seen.message_id):
            self._seen.message_id = None
            display.retract(self._step, message_id, "failed")

    def _finish_of(self, reply: AIMessage) -> Defect | None:
        """A stream that gave no reason for its end was cut, unless this model never gives one."""
        health, ending = self.model.health, self.model.profile.streams_end_with
        has_reason = bool(finish_reason(reply))
        if (defect := finish_of(reply)) or has_reason:
            health.gives_finish_reason |= has_reason
            return defect
        if not self._seen.is_streamed or self.model.may_omit_finish:
            return None
        ended = reply.usage_metadata and self._seen.usage_marks_the_end
        is_known = ending == "reason" or (ending == "reason or usage" and not ended)
        return "aborted" if is_known or health.gives_finish_reason else None

    def _deadline(self, seconds: float | None, handlers: list[Any]) -> float | Deadline | None:
        handling = self._step.spec.error_handling
        if seconds is None or (handling and "model_timeout" in handling.model_fields_set):
            return seconds
        deadline = Deadline(seconds * (_SILENT_START if self.model.streams(handlers) else 1))
        at_the_latest = time.monotonic() + _LONGEST_STREAM

        def renew() -> None:
            if time.monotonic() < at_the_latest:
                deadline.renew(seconds * _SILENT_GAP)

        self._seen.on_progress = renew
        return deadline

    def _caller(self) -> Hashable:
        """Who is asking: the signed-in user, or else the thread, or else this run."""
        user = getattr(self._step.runtime.server_info, "user", None)
        thread = self._step.config.get("configurable", {}).get("thread_id")
        task = self._step.config.get("metadata", {}).get("langgraph_checkpoint_ns")
        return str(user.identity if user else thread or task)

    def _usage(self, request: list[BaseMessage]) -> Usage:
        """The provider's figures, or our own count where it gives none."""
        reply = self._seen.received
        if reply and (given := reply.usage_metadata):
            return Usage(
                model_calls=1,
                input_tokens=given["input_tokens"],
                cached_tokens=given.get("input_token_details", {}).get("cache_read", 0),
                output_tokens=given["output_tokens"],
            )
        streamed = self._seen.streamed_text
        return Usage(
            model_calls=int(reply is not None),
            input_tokens=total_tokens(request),
            cached_tokens=0,
            output_tokens=message_tokens(reply) if reply else text_tokens(streamed),
        )
