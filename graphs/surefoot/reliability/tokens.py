"""Counting tokens: with tiktoken once it has loaded, and by a script-aware estimate until then."""

import logging
import math
import re
import string
import threading
import time
from collections import OrderedDict
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import tiktoken
from langchain_core.messages import (
    AIMessage,
    BaseMessage,
    MessageLikeRepresentation,
    convert_to_messages,
)
from langchain_core.tools import BaseTool
from langchain_core.utils.function_calling import convert_to_openai_tool

from surefoot.common.computing import check_time, in_time
from surefoot.common.concurrency import Runner, running_loop
from surefoot.common.text import attachments_in, json_text, plain_text, reasoning_text
from surefoot.environment import read_environment

logger = logging.getLogger(__name__)

ToolLike = BaseTool | Callable[..., Any] | dict[str, Any]

LOAD_DEADLINE = 3.0
_PER_MESSAGE = 4
_PER_CALL = 12
_PER_ATTACHMENT = 1000
_CACHE_ENTRIES = 50_000
_PIECE = 2000  # tiktoken is quadratic in a long run of one character, and panics on a longer one
_LONGEST_EXACT = 500_000

_WORDS = (string.ascii_letters + " ").encode()
_CJK = re.compile("[\u2e80-\u9fff\uac00-\ud7af\uf900-\ufaff\uff00-\uffef]+")


def estimate_tokens(text: str) -> int:
    """Tokens by class of character. Characters / 4 would halve Chinese and digits."""
    ascii_part = text.encode("ascii", "ignore")
    symbols = len(ascii_part.translate(None, _WORDS))
    tokens = (len(ascii_part) - symbols) * 0.25 + symbols * 0.6
    if len(ascii_part) < len(text):
        rest = _CJK.sub("", text)
        other_bytes = len(rest.encode("utf-8", "replace")) - len(ascii_part)
        tokens += (len(text) - len(rest)) * 0.7 + other_bytes * 0.3
    return math.ceil(tokens)


class Tokenizer:
    """Loads tiktoken's vocabulary on a thread, since its download has no timeout of its own."""

    def __init__(self) -> None:
        self._encoding: tiktoken.Encoding | None = None
        self._wait_until: float | None = None
        self._settled = threading.Event()
        self._lock = threading.Lock()
        self._counts: OrderedDict[tuple[int, int, bool], int] = OrderedDict()

    async def prepare(self, runner: Runner) -> None:
        if self.start_loading() > 0:
            await runner.call(self.wait)

    def wait(self) -> None:
        """Block until the vocabulary has loaded, or failed to, or the one deadline has passed."""
        self._settled.wait(max(0, self.start_loading()))

    def count(self, text: str) -> int:
        encoding = self._encoding
        key = (hash(text), len(text), encoding is None)  # not the text, which may be huge
        tokens = self._counts.get(key)
        if tokens is None:
            check_time()
            if encoding is None or len(text) > _LONGEST_EXACT:
                tokens = estimate_tokens(text)
            else:
                pieces = (text[at : at + _PIECE] for at in range(0, len(text), _PIECE))
                tokens = sum(len(encoding.encode_ordinary(piece)) for piece in in_time(pieces))
            with self._lock:
                self._counts[key] = tokens
                if len(self._counts) > _CACHE_ENTRIES:
                    self._counts.popitem(last=False)
        return tokens

    def start_loading(self) -> float:
        """Begin loading if nobody has, and return the seconds that are still worth waiting."""
        with self._lock:
            if self._wait_until is None:
                if read_environment().surefoot_tokenizer == "estimate":
                    self._settled.set()
                else:
                    threading.Thread(target=self._load, daemon=True).start()
                self._wait_until = time.monotonic() + LOAD_DEADLINE
        return 0 if self._settled.is_set() else self._wait_until - time.monotonic()

    def _load(self) -> None:
        try:
            self._encoding = tiktoken.get_encoding("o200k_base")
        except Exception as error:
            logger.warning(
                "tiktoken's vocabulary did not load (%s), so token counts are estimates. "
                "SUREFOOT_TOKENIZER=estimate skips the attempt.",
                type(error).__name__,
            )
        finally:
            self._settled.set()


tokenizer = Tokenizer()


def count_tokens(
    messages: str | BaseMessage | Iterable[MessageLikeRepresentation],
    tools: Sequence[ToolLike] = (),
) -> int:
    """Tokens in a text or in messages, with their calls and reasoning, plus the tools' schemas.

    The first call waits up to 3 s for tiktoken's vocabulary, unless it is made on an event loop.
    """
    if running_loop() is None:
        tokenizer.wait()
    else:
        tokenizer.start_loading()
    if isinstance(messages, str):
        tokens = text_tokens(messages)
    else:
        listed = [messages] if isinstance(messages, BaseMessage) else convert_to_messages(messages)
        tokens = total_tokens(listed)
    return tokens + text_tokens(schema_text(tools))


def schema_text(tools: Sequence[ToolLike]) -> str:
    """The tools' schemas, much as a request carries them."""
    schemas = (tool if isinstance(tool, dict) else convert_to_openai_tool(tool) for tool in tools)
    return "".join(json_text(schema) for schema in schemas)


def text_tokens(text: str) -> int:
    return tokenizer.count(text) if text else 0


def total_tokens(messages: Iterable[BaseMessage]) -> int:
    return sum(map(message_tokens, messages))


def message_tokens(message: BaseMessage) -> int:
    """Every request counts each of its messages, so the usual one takes as few calls as it can."""
    content, count = message.content, tokenizer.count
    if isinstance(content, str):
        tokens = _PER_MESSAGE + (count(content) if content else 0)
    else:
        check_time()
        tokens = _PER_MESSAGE + text_tokens(plain_text(content))
        tokens += _PER_ATTACHMENT * attachments_in(content)
    if message.type not in ("human", "tool") and isinstance(message, AIMessage):
        if message.additional_kwargs or not isinstance(content, str):
            tokens += text_tokens(reasoning_text(message))
        for call in (*message.tool_calls, *message.invalid_tool_calls):
            # Python's spelling of the arguments is as long as JSON's, and far quicker to make.
            tokens += _PER_CALL + count(f"{call['id']} {call['name']} {call['args']}")
    return tokens
