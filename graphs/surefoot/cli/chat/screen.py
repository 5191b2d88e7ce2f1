"""Shows a turn while it runs. The answer goes to stdout, and everything else to stderr."""

import sys
from contextlib import suppress
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, ToolMessage

from surefoot.cli.describing import describe_event
from surefoot.cli.output import one_line, say, write
from surefoot.common.messages import read_messages
from surefoot.common.text import plain_text, shorten
from surefoot.loop.events import messages_in
from surefoot.reliability.history import HANDOFF, calls_of, describe_call

_WIDTH = 200


class Screen:
    def __init__(self) -> None:
        self.live = sys.stdout.isatty()
        """Tokens are streamed only to a terminal, because a pipe cannot take back a retraction."""
        self._streamed_ids: set[str | None] = set()
        self._unfinished_message: BaseMessage | None = None

    def watch(self, mode: str, item: Any) -> None:
        if mode == "messages":
            self._show_token(*read_messages(item[:1]))
        elif mode == "custom":
            self._show_event(item)
        elif mode == "updates":
            for message in read_messages(messages_in(item)):
                self._show_tool_activity(message)

    def answer(self, message: BaseMessage) -> None:
        if message.id not in self._streamed_ids:
            write(message.text)

    def end_line(self) -> None:
        if self._unfinished_message:
            write("")
        self._unfinished_message = None

    def _show_token(self, message: BaseMessage) -> None:
        if isinstance(message, AIMessage) and message.text:
            if self._unfinished_message and self._unfinished_message.id != message.id:
                self.end_line()
            write(message.text, newline=False)
            self._unfinished_message = message
            self._streamed_ids.add(message.id)

    def _show_event(self, event: Any) -> None:
        with suppress(LookupError, TypeError):  # a deployment's own tool may stream anything
            self._remark(event["type"], describe_event(event))

    def _show_tool_activity(self, message: BaseMessage) -> None:
        for call in calls_of(message):
            self._remark("call", describe_call(call))
        if isinstance(message, ToolMessage) and not message.response_metadata.get(HANDOFF):
            self._remark("result", plain_text(message.content))

    def _remark(self, label: str, text: str) -> None:
        self.end_line()
        say(label, shorten(one_line(text), _WIDTH))
