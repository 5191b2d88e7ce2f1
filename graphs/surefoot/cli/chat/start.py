"""Opens the thread that `chat`'s options name, and starts a conversation on it."""

import sys

from surefoot.cli.chat.conversation import Conversation, Status
from surefoot.cli.chat.keyboard import at_terminal
from surefoot.cli.output import fail
from surefoot.cli.settings.pairs import read_pairs
from surefoot.cli.threads.opening import open_thread
from surefoot.common.encoding import decode
from surefoot.environment import read_environment


def start(
    message: str | None,
    graph: str | None,
    name: str | None,
    pairs: list[str],
    url: str | None,
    headers: list[str],
    assistant: str | None,
) -> Status:
    interactive = message is None and at_terminal()
    if message is None and not interactive:
        message = _from_stdin()
    name = name or read_environment().agent_thread_id
    with open_thread(name, url, headers, graph=graph, assistant=assistant, create=True) as thread:
        # A deployment has its own tools and limits, so it validates the values itself.
        conversation = Conversation(thread, read_pairs(pairs, thread.graph, check_values=not url))
        return conversation.interact() if interactive else conversation.ask(message or "")


def _from_stdin() -> str:
    try:
        return decode(sys.stdin.buffer.read() if sys.stdin else b"")[0].strip()
    except ValueError as error:
        fail(f"stdin: {error}")
