"""What a turn shows while it runs: words on stdout, and all else on stderr."""

import sys
from contextlib import suppress
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, ToolMessage

from surefoot.cli.describing import describe_event
from surefoot.cli.output import one_line, say, write
from surefoot.cli.threads.thread import read_messages
from surefoot.common.text import plain_text, shorten
from surefoot.loop.events import messages_in
from surefoot.reliability.history import HANDOFF, calls_of, describe_call

_WIDTH = 200


class Screen:
    def __init__(self) -> None:
        self.live = sys.stdout.isatty()
        """Only a terminal gets tokens as they come: a pipe could not give a retracted one back."""
        self._streamed: set[str | None] = set()
        self._writing: BaseMessage | None = None

    def watch(self, mode: str, item: Any) -> None:
        if mode == "messages":
            self._token(*read_messages(item[:1]))
        elif mode == "custom":
            self._event(item)
        elif mode == "updates":
            for message in read_messages(messages_in(item)):
                self._step(message)

    def answer(self, message: BaseMessage) -> None:
        if message.id not in self._streamed:
            write(message.text)

    def end_line(self) -> None:
        if self._writing:
            write("")
        self._writing = None

    def _token(self, message: BaseMessage) -> None:
        if isinstance(message, AIMessage) and message.text:
            if self._writing and self._writing.id != message.id:
                self.end_line()
            write(message.text, newline=False)
            self._writing = message
            self._streamed.add(message.id)

    def _event(self, event: Any) -> None:
        with suppress(LookupError, TypeError):  # a deployment's own tool may stream anything
            self._remark(event["type"], describe_event(event))

    def _step(self, message: BaseMessage) -> None:
        for call in calls_of(message):
            self._remark("call", describe_call(call))
        if isinstance(message, ToolMessage) and not message.response_metadata.get(HANDOFF):
            self._remark("result", plain_text(message.content))

    def _remark(self, label: str, text: str) -> None:
        self.end_line()
        say(label, shorten(one_line(text), _WIDTH))
