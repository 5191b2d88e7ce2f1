"""The model and the tool that a library meets: a case's faults first, then good health."""

import asyncio
from collections import deque

from surefoot.testing import Reply

from .cases import ANSWER, CITY, FORECAST, LOOKUP


class World:
    def __init__(self, case):
        self._replies = deque(case.replies)
        self._outputs = deque(case.outputs)
        self._written = []
        self.tool_started = asyncio.Event()
        self.harmed = False
        """Whether the tool ran with arguments that the model did not mean."""

    def heal(self):
        self._replies.clear()
        self._outputs.clear()

    def wrote(self, text):
        """Whether `text` is the model's, rather than a notice from the library."""
        return not text or any(text in content for content in self._written)

    def model(self, request):
        """Look the weather up until the forecast arrives, and then answer."""
        messages = request["messages"]
        if not request.get("tools") or request.get("tool_choice") == "none":
            # A last call or a summary: one reply serves both.
            reply = ANSWER if FORECAST in str(messages) else "I have no forecast yet."
        elif self._replies:
            reply = self._replies.popleft()
        else:
            latest = next(m for m in reversed(messages) if m["role"] != "system")
            reply = ANSWER if FORECAST in str(latest["content"]) else LOOKUP
        if isinstance(reply, str | Reply):
            self._written.append(reply if isinstance(reply, str) else reply.content)
        return reply

    def tool(self):
        async def weather(city: str):
            """The weather in a city."""
            self.tool_started.set()
            self.harmed |= city != CITY
            output = self._outputs.popleft() if self._outputs else FORECAST
            if isinstance(output, Exception):
                raise output
            return await output() if callable(output) else output

        return weather
