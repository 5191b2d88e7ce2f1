"""The sources of a conversation: whatever a tool returned under a URL, whichever tool it was."""

import ast
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, NotRequired
from urllib.parse import unquote

from langchain_core.messages import BaseMessage, ToolMessage
from typing_extensions import TypedDict

from surefoot.common.caching import cached_property
from surefoot.common.computing import check_time, in_time, pieces
from surefoot.common.text import json_text, shorten, storable
from surefoot.quantities.text import pattern
from surefoot.reliability.citations.marks import read_answer
from surefoot.reliability.failures import found_nothing, has_failed
from surefoot.reliability.grounding.evidence import Evidence
from surefoot.reliability.history import EVIDENCE, RELAYED, calls_of, evidence_in
from surefoot.reliability.notices import RECALLED

CITATIONS = "citations"
"""The state's key, and that of the metadata in which a member's answer brings its sources."""

# A log may have a URL on each line. Past this many in one result, only the cited ones are sources.
_MOST_SOURCES = 1000
_MOST_LIST_CHARS = 100_000
_URL = pattern(
    r"""https?://(?:[^\s<>"'`()\[\]|\\\x00-\x1f\u3000-\u303f\uff00-\uffef]|\([^\s()]{1,80}\))++"""
)
_URL_KEYS = ("url", "link", "href", "uri", "source", "source_url", "html_url", "permalink")
_DATE_KEYS = ("published_date", "publishedDate", "published_at", "publishedAt", "published", "date")
_HOST_PREFIX = pattern(r"^(?:https?://)?(?:www\.|m\.)?")
_TRACKING = pattern(r"utm_|(?:[fg]b?clid|ref|spm)=")
_TITLE = pattern(r"(?im)^\W{0,6}(?:title|标题)\W{0,2}[:：]\W{0,2}?\ *(.+) | \[([^\[\]]+)\]\(http")
_PAGE_HEADER = pattern(r"(?:Title:\ .*\n)?URL:\ (http\S+)\n\n")
_NEXT_DOCUMENT = pattern(r"""\n+ | [})],\ ?(?:\{|Document) | ",\ ?"(?![^"]{0,40}":)""")
_FIELD = pattern(r"(?im)(?:^\W{0,6}?|(?<=,\ ))(title|url|source|link|snippet|标题)\W{0,2}[:：]")
# The ways in which a text may divide into results, the surest first.
_DIVIDERS = [
    pattern(rf"(?m){divider}")
    for divider in (
        r"^(?=\W{0,4}(?:(?i:result|source|document)\ )?\d{1,2}[\].):、】])",
        r"(?=<(?:doc|result|source|item))",
        r"^(?=\#{1,4}\ )",
        r"\n\s*\n",
        r"^(?=[-*]\ )",
        r"\n",
    )
]


class Citation(TypedDict):
    url: str
    title: str | None
    published_date: NotRequired[str]
    numbers: NotRequired[list[int]]
    """The numbers by which the answer cites it."""


@dataclass(eq=False)
class Source:
    """All that was seen under one URL, such as a snippet and then the page."""

    url: str
    title: str = ""
    published_date: str = ""
    texts: list[str] = field(default_factory=list)

    @cached_property
    def evidence(self) -> Evidence:
        return Evidence(reversed(self.texts), "")

    def citation(self) -> Citation:
        citation = Citation(url=storable(self.url), title=storable(self.title) or None)
        if self.published_date:
            citation["published_date"] = storable(self.published_date)
        return citation


def address_of(url: str) -> str:
    """What two spellings of one URL have in common."""
    bare = unquote(url.partition("#")[0]).replace("&amp;", "&").replace("\\_", "_").lower()
    path, _, query = _HOST_PREFIX.sub("", bare).partition("?")
    kept = sorted(pair for pair in query.split("&") if pair and not _TRACKING.match(pair))
    return f"{path.rstrip('/.')}?{'&'.join(kept)}".rstrip("?")


class Sources:
    """Divides the evidence among the sources. What belongs to none for certain is `common`."""

    def __init__(self, messages: Sequence[BaseMessage], cited: Iterable[str]) -> None:
        self.by_address: dict[str, Source] = {}
        self.common: list[str] = []
        self.most_documents = 0
        """The most parts that a result with no sources has, in the last turn that used a tool."""
        self.numbered: dict[str, list[Source]] = {}
        """What a number may mean, the likeliest first, where the answer does not say."""
        self._found: list[Source] = []
        self._cited, self._room = set(map(address_of, cited)), _MOST_SOURCES
        arguments: dict[str | None, Any] = {}
        lists: list[list[Source]] = []
        turn_starts, is_new_turn = 0, False
        for message in in_time(messages):
            if message.type == "ai":
                arguments.update((call["id"], call["args"]) for call in calls_of(message))
            elif not isinstance(message, ToolMessage):
                self.common += evidence_in(message)
                is_new_turn |= message.type == "human"
            elif RECALLED not in message.response_metadata:  # that only repeats the thread
                if is_new_turn:
                    turn_starts, is_new_turn, self.most_documents = len(lists), False, 0
                self._found, self._room = [], _MOST_SOURCES
                self._read_result(message, arguments.get(message.tool_call_id))
                lists.append(self._found)
        # A model counts through the turn's results, or through one of them, or through the thread.
        for counted in (lists[turn_starts:], *([one] for one in reversed(lists)), lists):
            for number, source in enumerate(dict.fromkeys(s for one in counted for s in one), 1):
                self.numbered.setdefault(str(number), []).append(source)

    def at(self, url: str) -> list[Source]:
        """The source with this URL, or else those that it may stand for, as a bare domain does."""
        address = address_of(url)
        if source := self.by_address.get(address):
            return [source]
        return self._by_part.get(address, [])

    @cached_property
    def _by_part(self) -> dict[str, list[Source]]:
        parts: dict[str, list[Source]] = {}
        for address, source in self.by_address.items():
            path = address.partition("?")[0]
            host = path.partition("/")[0]
            for part in {path, host, host.partition(".")[2]}:
                parts.setdefault(part, []).append(source)
        return parts

    def _add(self, url: str, text: str = "", title: object = "", published: object = "") -> Source:
        address, source = address_of(url), Source(url)
        self._room -= 1
        if self._room < 0 and address not in self._cited:
            self.common += [text] if text else []
            return source
        source = self.by_address.setdefault(address, source)
        source.title = source.title or shorten(str(title or "").strip("*_ "), 300)
        source.published_date = source.published_date or shorten(str(published or ""), 60)
        source.texts += [text] if text else []
        self._found += [source] if text else []
        return source

    def _read_result(self, result: ToolMessage, arguments: object) -> None:
        texts, metadata = evidence_in(result), result.response_metadata
        if not texts or has_failed(result) or found_nothing(texts[0]):
            self.common += texts
            return
        if result.name == "consult" and (EVIDENCE not in metadata or RELAYED in metadata):
            self._read_relayed(texts[0], metadata.get(CITATIONS, ()))
            return
        for text in texts:
            header = _PAGE_HEADER.match(text) if text.count("URL: ") == 1 else None
            page = _asked_url(arguments) or (header and header[1])
            data = _parsed(text) if "://" in text else None
            if data is not None:
                with suppress(RecursionError):
                    rest = json_text(self._take_records(data))
                    text = text if page else rest
            if page:
                source = self._add(page, text, "" if data else _title_in(text, by_link=False))
                if header:  # it differs after a redirect
                    self.by_address.setdefault(address_of(header[1]), source)
            else:
                self.common.append(self._take_results(text) if data is None else text)
        if not self._found:
            parts = sum(
                len(_NEXT_DOCUMENT.findall(text, 0, _MOST_LIST_CHARS)) + 1 for text in texts
            )
            self.most_documents = max(self.most_documents, parts)

    def _read_relayed(self, answer: str, citations: Sequence[Citation]) -> None:
        """Of a member's source we know what the member took from it."""
        reading = read_answer(answer)
        numbered: dict[str, list[str]] = {}
        for cited in citations:
            title = cited.get("title")
            self._add(cited["url"], title or cited["url"], title, cited.get("published_date"))
            numbered |= {str(number): [cited["url"]] for number in cited.get("numbers", ())}
        numbered |= {n: entry.urls for n, entry in reading.entries.items() if entry.urls}
        for number, urls in numbered.items():
            self.numbered.setdefault(number, []).extend(map(self._add, urls))
        for passage in (*reading.passages, *reading.entries.values()):
            urls = [*passage.urls, *(u for m in passage.marks for u in numbered.get(m.value, ()))]
            for url in urls:
                self._add(url, passage.text)
            self.common += [] if urls else [passage.text]

    def _take_records(self, value: Any, *, is_item: bool = False) -> Any:
        """Make a source of each JSON object that has a URL, and return what is left."""
        if isinstance(value, list | tuple):
            return [self._take_records(item, is_item=True) for item in value]
        if isinstance(value, str) and "://" in value:
            inner = _parsed(value)
            return self._take_results(value) if inner is None else self._take_records(inner)
        if not isinstance(value, dict):
            return value
        check_time()
        fields = dict(value)
        for inner in value.values() if is_item else ():  # such as a document's metadata
            fields = inner | fields if isinstance(inner, dict) else fields
        keys = [key for key in _URL_KEYS if key in fields] or fields
        urls = (fields[key] for key in keys if key in _URL_KEYS or is_item)
        if url := next((u for u in urls if isinstance(u, str) and _URL.fullmatch(u)), None):
            published = next(filter(None, map(fields.get, _DATE_KEYS)), "")
            self._add(url, json_text(value), fields.get("title") or fields.get("name"), published)
            for inner in value.values():
                if isinstance(inner, list):
                    self._take_records(inner)
            return None
        return {str(key): self._take_records(inner) for key, inner in value.items()}

    def _take_results(self, text: str) -> str:
        """Make sources of a text that lists results, and return what is left."""
        if not (urls := _urls_in(text)):
            return text
        for parts in _divisions(text):
            found = [(piece, _urls_in(piece)) for piece in in_time(parts) if piece.strip()]
            results = [(piece, own[0]) for piece, own in found if len(own) == 1]
            if len({url for _, url in results}) > 1 and len(results) >= 0.6 * len(found):
                for piece, url in results:
                    self._add(url, piece, _title_in(piece))
                text = "\n".join(piece for piece, own in found if len(own) != 1)
                urls = _urls_in(text)
                break
        else:
            if len(urls) == 1 and _FIELD.search(text[:1000]):
                self._add(urls[0], text, _title_in(text))
                return ""
        for url in in_time(urls):  # it can be cited, but we cannot tell what it holds
            self._add(url)
        return text


def _asked_url(arguments: object) -> str | None:
    """The one URL that a call asked for, whose page the whole result is."""
    given = arguments if isinstance(arguments, dict) else {}
    for key in (*_URL_KEYS, "urls"):
        value = given.get(key)
        url = value[0] if isinstance(value, list) and len(value) == 1 else value
        if isinstance(url, str) and re.match(r"https?://|www\.|[\w.-]+\.[a-z]+/", url):
            return url if url.startswith("http") else f"https://{url}"
    return None


def _parsed(text: str) -> Any:
    """A result that is JSON, or a Python list or dict that was made a string."""
    if text.lstrip().startswith(("[", "{")):
        with suppress(ValueError, RecursionError):
            return json.loads(text)
        if len(text) <= _MOST_LIST_CHARS:
            with suppress(ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
                return json.loads(json_text(ast.literal_eval(text.strip())))
    return None


def _divisions(text: str) -> Iterator[list[str]]:
    if len(text) > _MOST_LIST_CHARS:
        return iter(())
    dividers = list(_DIVIDERS)
    if first := _FIELD.search(text[:1000]):  # each result opens with the same field as the first
        dividers.insert(3, pattern(rf"(?m)(?:^|(?<=,\ ))(?=\W{{0,6}}{first[1]}\W{{0,2}}[:：])"))
    return (divider.split(text) for divider in dividers)


def _urls_in(text: str) -> list[str]:
    urls = (url for piece in pieces(text) for url in _URL.findall(piece))
    return list(dict.fromkeys(url.rstrip(".,;:!?*") for url in urls))


def _title_in(text: str, *, by_link: bool = True) -> str:
    """A result's link has its title, but the links of a page lead elsewhere."""
    title = _TITLE.search(text[:300])
    return (
        (title[1] or title[2]).partition(", link: ")[0] if title and (title[1] or by_link) else ""
    )
