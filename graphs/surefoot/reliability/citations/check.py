"""Matching an answer's marks to sources, and its figures to the sources that it names for them."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import islice, takewhile

from langchain_core.messages import BaseMessage

from surefoot.common.caching import cached_property
from surefoot.common.computing import in_time
from surefoot.quantities.moments import Moment
from surefoot.quantities.text import has_han
from surefoot.reliability.citations.marks import Mark, Passage, may_cite, read_answer
from surefoot.reliability.citations.sources import Citation, Source, Sources, address_of
from surefoot.reliability.deeds import Misreport
from surefoot.reliability.grounding.claims import Claim, parse_claim
from surefoot.reliability.grounding.evidence import Evidence
from surefoot.reliability.grounding.figures import Figure
from surefoot.reliability.grounding.stated_dates import is_moment_stated
from surefoot.reliability.grounding.stated_figures import is_figure_stated
from surefoot.reliability.grounding.support import examine
from surefoot.reliability.grounding.text import clip
from surefoot.reliability.grounding.words import terms
from surefoot.reliability.history import has_findings, is_finding

# These bound the work on an answer with very many citations, or a thread with very many sources.
_MOST_FINDINGS = 8
_MOST_DERIVATIONS = 20
_MOST_CANDIDATES = 10
_MOST_TITLES = 200
_NEIGHBOURS = 6

_WEB_TOOL = re.compile("web|internet|tavily|read_page", re.IGNORECASE)
_SMALL_COUNT = 10
_CLOSING = " .,%*)\"'-。，”"
_TITLE_PARTS = re.compile(r" [-–—|·] |[_|｜：]|: |(?<=[^ -~])-")


def citations_in(answer: str, earlier: Sequence[BaseMessage]) -> list[Citation]:
    """The sources that an answer cites, in the order in which it first does."""
    return _Cited(answer, earlier).citations() if may_cite(answer) else []


def miscitations(
    answer: str, earlier: Sequence[BaseMessage], tools: Collection[str]
) -> list[Misreport]:
    """Numbers that stand for no source, and figures that the source cited for them lacks."""
    if not may_cite(answer) or not (tools or any(map(is_finding, reversed(earlier)))):
        return []
    cited = _Cited(answer, earlier)
    found = [*cited.sourceless(), *cited.misattributed()]
    # For an agent with no way to look, a link from memory is ordinary talk.
    if any(map(_WEB_TOOL.search, tools)):
        found += cited.unread()
    return [
        Misreport("citation", clip(passage.sentence), reason, correction="")
        for passage, reason in found[:_MOST_FINDINGS]
    ]


class _Cited:
    """One answer. The thread is read only once a mark needs it."""

    def __init__(self, answer: str, earlier: Sequence[BaseMessage]) -> None:
        self._answer, self._earlier = answer, earlier
        reading = read_answer(answer)
        self._passages, self._entries = reading.passages, reading.entries
        self._meanings: dict[tuple[str, str], list[Source]] = {}
        self._endings: dict[tuple[str, Evidence], set[str]] = {}

    @cached_property
    def _sources(self) -> Sources:
        passages = (*self._passages, *self._entries.values())
        return Sources(self._earlier, (url for passage in passages for url in passage.urls))

    @cached_property
    def _common(self) -> Evidence:
        return Evidence(reversed(self._sources.common), "")

    @cached_property
    def _everything(self) -> Evidence:
        owned = [text for source in self._sources.by_address.values() for text in source.texts]
        return Evidence(reversed(dict.fromkeys([*self._sources.common, *owned])), "")

    def citations(self) -> list[Citation]:
        listed: dict[Source, Citation] = {}

        def add(candidates: list[Source], passage: Passage, number: str | None) -> None:
            source = _likeliest(candidates, [passage])[0]
            citation = listed.setdefault(source, source.citation())
            if number and number.isdigit() and int(number) not in citation.get("numbers", ()):
                citation.setdefault("numbers", []).append(int(number))

        for passage in in_time(self._passages):
            cited = [(m, found) for m in self._marks(passage) if (found := self._meaning(m))]
            exact = [(mark, found) for mark, found in cited if mark.kind in ("url", "number")]
            for mark, found in exact or cited:
                add(found, passage, mark.value if mark.kind == "number" else None)
        for number, entry in self._entries.items():
            if found := self._listed_as(entry):
                add([source for source in found if source in listed] or found, entry, number)
        return list(listed.values())

    def sourceless(self) -> Iterator[tuple[Passage, str]]:
        seen = set()
        for passage in in_time(self._passages):
            for mark in self._marks(passage):
                if mark.kind == "number" and mark.value not in seen:
                    seen.add(mark.value)
                    if not (self._meaning(mark) or self._has_other_source(mark)):
                        yield passage, f"[{mark.value}] stands for no source that a tool returned"

    def misattributed(self) -> Iterator[tuple[Passage, str]]:
        for at, cited, suspects in islice(self._suspects(), _MOST_DERIVATIONS):
            if wrong := self._underived(at, cited, suspects):
                urls = ", ".join(source.url for source in cited[:3])
                yield self._passages[at], f"{', '.join(wrong)} is not in the cited source ({urls})"

    def unread(self) -> Iterator[tuple[Passage, str]]:
        """In a turn that looked nothing up, a new figure that is credited to a link nobody gave."""
        for passage in in_time(self._passages):
            links = [mark.value for mark in passage.marks if mark.kind == "url"]
            if not (links and self._invented) or any(
                self._sources.at(url) or self._everything.has_phrase(address_of(url))
                for url in links
            ):
                continue
            if any(figure.text in self._invented for figure in _figures(parse_claim(passage.text))):
                yield passage, f"no tool returned {links[0]}, so it is no source for this"

    def _marks(self, passage: Passage) -> list[Mark]:
        return [mark for mark in passage.marks if mark.kind != "number" or self._cites(mark)]

    def _cites(self, number: Mark) -> bool:
        """Tell a citation from an index, a value, and a footnote mark quoted from a page."""
        if number.value in self._entries:
            return number.form != "value" or number.before.endswith((" ", "]"))
        if number.form == "value" or (number.form == "unsure" and not self._sources.numbered):
            return False
        if re.search(r"\d\D+\d", number.written) and self._everything.has_phrase(number.written):
            return False
        ending = re.search(r"(?:[a-z\d]+|[^ -~]{1,2})$", number.before.lower().rstrip(_CLOSING))
        quoted = self._footnotes(number.value, self._everything)
        return not (ending and any(before.endswith(ending[0]) for before in quoted))

    def _footnotes(self, number: str, evidence: Evidence) -> set[str]:
        """How the line ends ahead of each such mark in the evidence."""
        if (number, evidence) not in self._endings:
            mark, endings = re.compile(rf"[\[【]\^?{number}\\?[\]】]"), set()
            for found in in_time(m for block in evidence for m in mark.finditer(block.text)):
                before = found.string[max(0, found.start() - 80) : found.start()]
                line = re.split(r'\n|[ \[]"$', before)[-1]
                endings.add(re.sub(r"\(#\S*\)|\[+\d*\\?\]*", "", line).rstrip(_CLOSING)[-20:])
            self._endings[number, evidence] = endings
        return self._endings[number, evidence]

    def _meaning(self, mark: Mark) -> list[Source]:
        """The sources for which a mark may stand."""
        key = mark.kind, mark.value
        if key not in self._meanings:
            if mark.kind == "url":
                found = self._sources.at(mark.value)
            elif mark.kind != "number":
                found = self._named(mark.value, by_title=mark.kind == "name")
            elif entry := self._entries.get(mark.value):
                found = self._listed_as(entry)
            elif self._entries:
                found = []
            else:
                counted = self._labelled(mark.value) or self._sources.numbered.get(mark.value, [])
                # However the model counted, a number stands for one source throughout the answer.
                alone = (p for p in self._passages if {m.value for m in p.marks} == {mark.value})
                linked = self._closing_links[int(mark.value) - 1 :][:1]
                found = _likeliest([*linked, *counted], alone)
            self._meanings[key] = list(dict.fromkeys(found))
        return self._meanings[key]

    @cached_property
    def _closing_links(self) -> list[Source]:
        """The links after the last number, which may be the answer's list in any layout."""
        unnumbered = takewhile(
            lambda passage: all(mark.kind != "number" for mark in passage.marks),
            reversed(self._passages),
        )
        urls = [url for passage in reversed(list(unnumbered)) for url in passage.urls]
        return list(dict.fromkeys(source for url in urls for source in self._sources.at(url)[:1]))

    def _labelled(self, number: str) -> list[Source]:
        """The sources to which a tool itself gave this number, the newest first."""
        label = re.compile(rf'\W{{0,4}}{number}[\].)】]|\{{"(?:id|index|number)": "?{number}\b')
        sources = reversed(self._sources.by_address.values())
        return [source for source in sources if any(map(label.match, source.texts))]

    def _listed_as(self, entry: Passage) -> list[Source]:
        if entry.urls:
            return [source for url in entry.urls for source in self._sources.at(url)]
        words = _squashed(entry.text)
        titled = [
            s for s in self._titles if len(title := _squashed(s.title)) > 5 and title in words
        ]
        names = re.split(r"[,.，。(（]", _TITLE_PARTS.sub(",", entry.text))[:4]
        return titled or [s for name in names for s in self._named(name, by_title=True)]

    def _named(self, name: str, *, by_title: bool) -> list[Source]:
        """The sources of the site with this name, or else those that have it in their title."""
        words = re.findall(r"[^\W_]+", re.sub(r"^\W*the |['’]s\b", "", name.lower()))
        whole, initials = "".join(words), "".join(word[0] for word in words)
        if len(whole) < 2:
            return []
        shortened = initials[:-1] + words[-1]  # as in nytimes
        for key in (whole, shortened, initials if words[2:] else "", words[0]):
            if key in self._sites:
                return self._sites[key]
        spaced = r"\W*".join(words)
        wanted = re.compile(spaced if has_han(whole) else rf"\b{spaced}\b")
        titled = self._titles.items() if by_title and len(whole) > 2 else ()
        return [source for source, title in titled if words[0] in title and wanted.search(title)]

    @cached_property
    def _titles(self) -> dict[Source, str]:
        """The newest sources that have a title."""
        titled = (source for source in reversed(self._sources.by_address.values()) if source.title)
        return {source: source.title.lower() for source in islice(titled, _MOST_TITLES)}

    @cached_property
    def _sites(self) -> dict[str, list[Source]]:
        """A site's name is in its domain, and often at one end of a page's title."""
        sites: dict[str, list[Source]] = {}
        for source in self._sources.by_address.values():
            labels = address_of(source.url).partition("/")[0].split(".")[:-1]
            labels = [label for label in labels if label not in ("co", "com", "gov", "org", "ac")]
            parts = _TITLE_PARTS.split(source.title.lower())
            for name in {*labels[-1:], *(parts[:1] + parts[-1:] if parts[1:] else ())}:
                sites.setdefault(_squashed(name).removeprefix("the"), []).append(source)
        sites.pop("", None)
        return sites

    def _has_other_source(self, mark: Mark) -> bool:
        """Whether the number may stand for something that has no URL, such as a document."""
        number = mark.value
        if entry := self._entries.get(number):
            if entry.urls:
                return any(self._everything.has_phrase(address_of(url)) for url in entry.urls)
            wanted = terms(entry.text.lower())
            is_remark = "^" in mark.written  # a footnote need not name a source
            return is_remark or 2 * sum(map(self._everything.has_term, wanted)) >= len(wanted)
        is_labelled = not self._entries and "" in self._footnotes(number, self._common)
        return is_labelled or int(number) <= self._sources.most_documents

    def _suspects(self) -> Iterator[tuple[int, list[Source], list[Figure | Moment]]]:
        """Each passage with figures that neither its sources nor the common evidence state."""
        sourced: set[str] = set()
        for at, passage in enumerate(in_time(self._passages)):
            marks = self._marks(passage) if any(map(str.isalnum, passage.text)) else []
            meanings = [(mark, self._meaning(mark)) for mark in marks]
            cited = list(dict.fromkeys(source for _, found in meanings for source in found))
            is_unknown = any(not found and m.kind in ("url", "number") for m, found in meanings)
            if not cited or is_unknown or not all(source.texts for source in cited):
                continue
            claim = parse_claim(passage.text)
            holders = [*(source.evidence for source in cited), self._common]
            figures = _figures(claim)
            lacking = [f for f in figures if not any(_states(e, f, claim) for e in holders)]
            # Beside a figure that this source holds, one that was cited before needs no new mark.
            if held := {f.text for f in figures} - {f.text for f in lacking}:
                lacking = [f for f in lacking if f.text not in sourced]
                sourced |= held
            # "According to the census" may come from a newspaper that quotes the census.
            named = [mark for mark, found in meanings if found]
            if lacking and all(mark.kind in ("name", "site") for mark in named):
                quoting = self._quoting([mark.value.lower() for mark in named])
                lacking = [f for f in lacking if not any(_states(e, f, claim) for e in quoting)]
            if suspects := [figure for figure in lacking if self._is_suspect(figure, claim)]:
                yield at, cited, suspects

    def _quoting(self, names: list[str]) -> list[Evidence]:
        held = (source.evidence for source in in_time(self._sources.by_address.values()))
        return [evidence for evidence in held if any(map(evidence.has_phrase, names))]

    def _is_suspect(self, figure: Figure | Moment, claim: Claim) -> bool:
        """A figure that no source states is derived or invented, which grounding tells apart."""
        return _states(self._everything, figure, claim) or figure.text in self._invented

    @cached_property
    def _invented(self) -> set[str]:
        if has_findings(self._earlier):
            return set()  # grounding checks such a turn itself
        claims = examine("\n".join(passage.text for passage in self._passages), self._everything)
        return {detail.text for claim in claims for detail in claim.suspect}

    def _underived(
        self, at: int, cited: list[Source], suspects: list[Figure | Moment]
    ) -> list[str]:
        """The suspects that follow neither from the cited sources nor from the figures nearby."""
        nearby = [p.text for p in self._passages[max(0, at - _NEIGHBOURS) : at + _NEIGHBOURS]]
        wrong = dict.fromkeys(suspect.text for suspect in suspects)
        known = [f.text for text in nearby for f in _figures(parse_claim(text))]
        own = [text for source in cited for text in source.texts]
        given = "; ".join(text for text in known if text not in wrong)
        evidence = Evidence([*reversed(own), *self._sources.common[:-_NEIGHBOURS:-1]], given)
        text = self._passages[at].text
        claims = [c for c in examine("\n".join(nearby), evidence) if c.text in text]
        left = {detail.text for claim in claims for detail in claim.unsupported}
        return [figure for figure in wrong if figure in left]


def _likeliest(candidates: list[Source], passages: Iterable[Passage]) -> list[Source]:
    """The one that holds most of the passages' figures, or all of them if none holds any."""
    held = dict.fromkeys(list(dict.fromkeys(candidates))[:_MOST_CANDIDATES], 0)
    for passage in in_time(passages if len(held) > 1 else ()):
        claim = parse_claim(passage.text)
        for source in held:
            held[source] += sum(_states(source.evidence, f, claim) for f in _figures(claim))
    return [max(held, key=held.__getitem__)] if any(held.values()) else candidates


def _figures(claim: Claim) -> list[Figure | Moment]:
    """What a claim takes from its source. A date beside a figure only sets the scene."""
    figures: list[Figure | Moment] = []
    dates: list[Figure | Moment] = []
    for detail in claim.details:
        if isinstance(detail, Moment):
            dates.append(detail)
        elif isinstance(detail, Figure):
            is_bare = detail.text.isdigit() and detail.unit in ("", "year")
            if is_bare and 1500 < detail.value < 2100:
                dates.append(detail)
            elif not is_bare or detail.value > _SMALL_COUNT:
                figures.append(detail)
    return figures or dates


def _states(evidence: Evidence, figure: Figure | Moment, claim: Claim) -> bool:
    if isinstance(figure, Moment):
        return is_moment_stated(figure, evidence)
    return is_figure_stated(figure, claim.plain, evidence)


def _squashed(text: str) -> str:
    return re.sub(r"[\W_]", "", text.lower())
