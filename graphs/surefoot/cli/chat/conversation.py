"""Runs turns on one thread: a single turn, or as many as the user types."""

import shlex
from collections.abc import Mapping
from dataclasses import dataclass
from enum import IntEnum
from typing import Any

from surefoot.cli.chat.approvals import answer_interrupts, show_interrupt
from surefoot.cli.chat.keyboard import at_terminal, read_line
from surefoot.cli.chat.screen import Screen
from surefoot.cli.describing import describe_usage
from surefoot.cli.output import counted, fail, one_line, say
from surefoot.cli.threads.thread import Run, RunFailed, Snapshot, Thread
from surefoot.common.text import storable


class Status(IntEnum):
    """How a turn ended, as the command's exit status. 2 is a usage error."""

    COMPLETED = 0
    FAILED = 1
    STOPPED_EARLY = 3
    WAITING = 4
    CANCELLED = 130


_UNFINISHED = (Status.FAILED, Status.CANCELLED)


@dataclass(frozen=True)
class Conversation:
    thread: Thread
    settings: Mapping[str, Any]

    def ask(self, message: str) -> Status:
        """Settle what the thread is waiting for, and then send `message`."""
        status = self._resume_if_paused()
        if not message.strip():
            return fail("there is no message to send") if status is None else status
        if status in (Status.WAITING, Status.CANCELLED):
            say("note", "the new message was not sent")
            return status
        return self._turn(message)

    def interact(self) -> Status:
        say(self.thread.graph, f"thread {self.thread.name}; Ctrl-C stops a turn, Ctrl-D ends")
        status = self._resume_if_paused()
        while status != Status.WAITING:
            try:
                message = read_line("> ")
            except EOFError:
                return Status.COMPLETED
            if message:
                status = self.ask(message)
        return status

    def _resume_if_paused(self) -> Status | None:
        return self._turn(None) if self.thread.state().interrupts else None

    def _turn(self, message: str | None) -> Status:
        screen = Screen()
        status: Status | None = None
        try:
            if message is not None:
                self._run(screen, message=storable(message))
            while (state := self.thread.state()).interrupts and (answers := _answers(state)):
                self._run(screen, answers=answers)
        except RunFailed as error:
            say("error", one_line(str(error)))
            status, state = Status.FAILED, self.thread.state()
        except KeyboardInterrupt:
            say("cancelled", "the thread can take another message")
            status, state = Status.CANCELLED, self.thread.state()
        status = status or self._report_ending(state, screen)
        size = counted(len(state.messages), "message")
        say("thread", f"{self.thread.name}, {size}, in {self.thread.place}")
        # If the turn ended before its first step, the state still has the previous turn's usage.
        if not (status in _UNFINISHED and state.values.get("stop_reason")):
            say("usage", describe_usage(state.values.get("usage") or {}))
        return status

    def _run(
        self, screen: Screen, message: str | None = None, answers: dict[str, Any] | None = None
    ) -> None:
        try:
            self.thread.run(Run(message, answers, self.settings, screen.live), screen.watch)
        finally:
            screen.end_line()

    def _report_ending(self, state: Snapshot, screen: Screen) -> Status:
        if state.interrupts:
            again = f"surefoot chat --thread {shlex.quote(self.thread.name)}"
            remote = ", with the same --url" if self.thread.is_remote else ""
            advice = f"to decide, run `{again}` at a terminal{remote}"
            say("waiting", advice if self.thread.is_kept else "nothing ran, and nothing is kept")
            return Status.WAITING
        reason = state.values.get("stop_reason")
        if reason is None:
            say("error", "the run was cancelled on the deployment before it had an answer")
            return Status.FAILED
        screen.answer(state.messages[-1])
        if reason == "completed":
            return Status.COMPLETED
        claims = " ".join(state.values.get("ungrounded_claims") or ())
        say("stopped", f"{reason}; unsupported: {claims}" if claims else reason)
        return Status.STOPPED_EARLY


def _answers(state: Snapshot) -> dict[str, Any] | None:
    """Ask for the user's decisions. Without a terminal, show the questions and return None."""
    if at_terminal():
        return answer_interrupts(state.interrupts)
    for question in state.interrupts.values():
        show_interrupt(question)
    return None
