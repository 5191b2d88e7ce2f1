"""Reading how an answer cites: by links, by numbers such as [1], and by a source's name."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Literal

from surefoot.common.computing import in_time
from surefoot.quantities.text import HAN, blank, pattern
from surefoot.reliability.grounding.links import take_links
from surefoot.reliability.grounding.sentences import LINE_BREAK, LIST_MARKER, split_sentences

_VERBS = ("reports", "reported", "says", "said", "states", "stated", "estimates", "found", "puts")
_SAYS = rf"\ (?:{'|'.join(_VERBS)})\b"
_CUES = (
    *("[", "【", "［", "://", "据", "来源", "报道", "ccording to", "ource"),
    *(f" {verb}" for verb in _VERBS),
)
_OTHER_CUES = tuple(map(pattern, (r"\.[a-z]{2}", r"\([A-Z]", r"er\ (?<=\b[Pp]er\ )[A-Z]")))
_CODE_OR_IMAGE = pattern(r"`[^`]++` | !\[[^\[\]]*+\]\([^()]*+\)")
_NUMBERS = pattern(
    r"""(?:\[\[?|[【［]|(?P<round>\()(?=[Ss]ource)) (?:\^|(?i:source|citation|ref)[:\ ]{0,2}|来源)?
    (?P<numbers>[1-9]\d?(?:\ ?[-–,，、]\ ?\^?[1-9]\d?){0,9}) (?:†[^】\]]{0,60})?
    (?(round) \) | (?:\]\]?|[】］]) )"""
)
_ANCHORED = pattern(
    r"""\[(?P<anchor>(?:[^\[\]]|\[[^\[\]]{0,80}\]){0,300}+)\]
    \(<?(?P<url>https?://(?:[^\s()<>]|\([^\s()]{0,80}\))++)>?(?:\ "[^"]{0,200}")?\)"""
)
_LABEL = (
    r"\b(?i:sources?|references?|citations?)|(?:[信消]息|资料|数据)?来源|参考(?:资料|文献|链接)?"
)
_HEADING = pattern(
    rf"""[\#*_>(（\ \U0001f300-\U0001faff-]*+ (?:{_LABEL}) (?i:\ used|\ cited|\ consulted)?
    [*_]*+ (?:\ ?[:：][*_\ ]*+|$)"""
)
_ONLY_URL = pattern(r"[\s*<-]*+(?:(?i:url|link|链接)[:：]\s*+)?\[?https?://\S++\s*+")
_INLINE_LABEL = pattern(rf"(?:{_LABEL})[*_]*+[:：]")
_NAME = r"[A-Z][\w&'’]{0,30}(?:\ (?:of\ |for\ |the\ |&\ )?[A-Z\d][\w&'’]{0,30}){0,9}"
_HAN_NAME = rf"[{HAN}A-Za-z\d\ ]{{2,30}}?"
_NAMED = pattern(
    rf"""(?: \b(?:[Aa]ccording\ to|[Pp]er|reported\ by)\ (?:(?:the|an?|data\ from)\ ){{0,2}}
      | (?:{_LABEL})[*_]*+[:：] | (?<![数证收票])据 ) [*_"“《\ ]{{0,4}}
      (?: (?P<name>{_NAME}(?:\ and\ (?:the\ )?{_NAME})?)
        | (?P<han>{_HAN_NAME})
          (?=的|报道|消息|数据|统计|称|显示|发布|\d+[年月]|[，,。：:）)》*]|$) )
    | (?: [(\[](?=[^()]{{2,60}}[)\]]) | (?<![\w'’])(?=[^.,;]{{2,60}}{_SAYS}) )
      (?P<site>{_NAME}) (?=[)\]] | ,\ \d{{4}}\) | [*_]*{_SAYS})
    | (?<![{HAN}]) (?P<han_site>[{HAN}]{{2,8}}?) 的?报道"""
)
# After these words, brackets hold a value or a choice, as in "the result is [7]".
_BEFORE_VALUE = pattern(
    r"""(?: [=:\[{<>→：为是] | \w\(
    | 返回 | 输出 | 得到 | 数组 | 列表 | 区间 | 选项 | 索引 | 下标 | 选择
    | \b(?: is | are | was | be | (?<!according\ )to | of | in | at | as | an? | the | and | or
      | with | like | not | from | for | than | equals? | (?:return|output|print|give|yield|get
      |become|contain|produce|list|array|vector|interval|range|value|element|item|option|shape
      |button|link|result|input|line|row|step|version|size|id)(?:s|e?d)? | index | indices
      | press | choose | select | enter | type | click ) ) [\s*]*$"""
)
# These also end ordinary sentences, as in "it doubled in size [7]".
_BEFORE_EITHER = pattern(r"\b(?:in|from|(?:result|value|range|size|version|output|input)s?)\ $")
_VARIABLE = pattern(
    r"""(?: (?:^|[^A-Za-z]|[a-z](?=[A-Z]))[A-Z]?[a-z]{0,3} | [\w.)][._][A-Za-z]+
    | \b(?:arg[sv]|data|nums|parts|matrix|grid|board|stack|match|\w*[a-z][A-Z]\w*) ) $"""
)
_ENDS_CLAUSE = pattern(r"[*_\s]*+(?:[.,;!?)|。，；！？）]|$)")
_ENDS_SENTENCE = pattern(r"""(?:^|[.!?。！？(（]["”]?)[\s,;，、|*_]*$""")
# A `gap` is where a mark has been blanked.
_BOUNDARY = pattern(
    r"""(?<!\s)\s*+ (?: (?P<strong>[;；] | (?:[,，]\s*+)?(?:\b(?:while|whereas|but)\b|而|但))
    | ,(?!\d) | [，、] | \band\b | (?P<gap>(?<=\ {3})) ) \s*+"""
)
_EMPTY_BRACKETS = pattern(r"[(（<][\s,;，、]*+[)）>]")
_DIGIT = pattern(r"\d")
_FIGURE = pattern(r"(?<![\d,])(?!(?:19|20)\d\d(?!\d))\d")  # a year only sets the scene
_REFERS_BACK = pattern(r"\s*+(?:(?:That|This|These|Those)\b|这)")


@dataclass(frozen=True)
class Mark:
    """One citation. A `site` is a name that may as well be a mere subject, as in "Acme said"."""

    kind: Literal["url", "number", "name", "site"]
    value: str
    start: int
    written: str = ""
    before: str = ""
    """The text ahead of a number, by which one that is quoted from a page is known."""
    form: Literal["citation", "unsure", "value"] = "citation"
    """What a number looks like. An `unsure` one counts only if the thread has sources."""


@dataclass
class Passage:
    """A sentence, or a clause with citations of its own. In `text` the marks are blanked."""

    text: str
    sentence: str
    marks: list[Mark]

    @property
    def urls(self) -> list[str]:
        return [mark.value for mark in self.marks if mark.kind == "url"]


@dataclass
class Reading:
    passages: list[Passage] = field(default_factory=list)
    entries: dict[str, Passage] = field(default_factory=dict)
    """The answer's own list of sources, by number."""


def may_cite(answer: str) -> bool:
    """A quick test that spares most answers all further work."""
    return any(cue in answer for cue in _CUES) or any(cue.search(answer) for cue in _OTHER_CUES)


def read_answer(answer: str) -> Reading:
    reading = Reading()
    uncited: list[Passage] = []  # the last line or list, to which a line of mere sources applies
    lead_in: list[Mark] = []  # those of "According to Reuters:", which apply to its list
    under_heading = False
    lines = _prose_lines(answer)
    for at, line in enumerate(in_time(lines)):
        if not (line := line.strip()):
            continue
        heading = _HEADING.match(line)
        rest = line[heading.end() :] if heading else line
        is_listed = bool(heading or (under_heading and LIST_MARKER.match(line)))
        under_heading = not rest if heading else under_heading and (is_listed or line[0] in "[【")
        if entries := dict(_entries(rest, is_listed)):
            last = next(reversed(entries.values()))
            if not last.urls and at + 1 < len(lines) and _ONLY_URL.fullmatch(lines[at + 1]):
                last.marks += _whole(lines[at + 1]).marks
                lines[at + 1] = ""
            reading.entries |= entries
            uncited = []
            continue
        whole = _whole(line)
        if is_listed or _is_empty(whole.text):
            # With no label, a link that opens a paragraph is that paragraph's heading.
            closes_paragraph = lines[at - 1].strip() and not "".join(lines[at + 1 : at + 2]).strip()
            for passage in uncited if is_listed or closes_paragraph else ():
                passage.marks += whole.marks
            reading.passages.append(replace(whole, text=""))
        else:
            passages = list(_passages(line, whole))
            reading.passages += passages
            is_item, opens_list = _is_item(line), line.rstrip("*").endswith((":", "："))
            if not is_item:
                is_lead_in = opens_list and not _FIGURE.search(passages[-1].text)
                lead_in = passages[-1].marks if is_lead_in else []
            for passage in passages if is_item and not whole.marks else ():
                passage.marks += lead_in
            if whole.marks or opens_list or not (is_item and _is_item(lines[at - 1].strip())):
                uncited = []
            uncited += [] if whole.marks or opens_list else passages
    return reading


def _is_item(line: str) -> bool:
    return line.startswith("|") or bool(LIST_MARKER.match(line))


def _prose_lines(answer: str) -> list[str]:
    lines, in_code = [], False
    for line in LINE_BREAK.split(answer):
        is_fence = line.lstrip().startswith(("```", "~~~")) and line.count("```") < 2
        in_code ^= is_fence
        if not (in_code or is_fence):
            lines.append(line)
    return lines


def _entries(line: str, is_listed: bool) -> Iterator[tuple[str, Passage]]:
    """Read "[1] Title, URL", of which a line may have several, or "1. Title, URL"."""
    if item := LIST_MARKER.match(line):
        line = line[item.end() :]
    if _NUMBERS.match(line := line.lstrip("*_ ")):
        marks = [m for m in _NUMBERS.finditer(line) if not line.startswith("(http", m.end())]
        for mark, end in zip(marks, [*(m.start() for m in marks[1:]), len(line)], strict=False):
            entry = _whole(line[mark.end() : end].strip(":*_ "))
            is_prose = entry.sentence[:1].islower()  # as in "[1] says that"
            if entry.urls or not (is_prose or _is_empty(entry.text)):
                yield mark["numbers"], entry
    elif item and not item["bullet"]:
        entry = _whole(line)
        if is_listed or (entry.urls and _is_empty(entry.text)):
            yield re.sub(r"\D", "", item[0]), entry


def _is_empty(text: str) -> bool:
    return not any(map(str.isalnum, text))


def _whole(line: str) -> Passage:
    """Find a line's marks, and blank them. Every character keeps its position."""
    marks: list[Mark] = []

    def anchored(link: re.Match[str]) -> str:
        """A link's words are part of the sentence, unless it only stands beside one."""
        marks.append(Mark("url", link["url"], link.start()))
        before = _INLINE_LABEL.sub("", link.string[max(0, link.start() - 20) : link.start()])
        after = link.string[link.end() : link.end() + 3].lstrip()
        is_apart = _ENDS_SENTENCE.search(before) or before.strip() in ("-", "*", "+", "•")
        is_aside = is_apart and (after[:1] in ("", *")）[,;|") or after[0].isupper())
        is_number = link["anchor"].strip("[]^").isdigit() and len(link["anchor"]) < 6
        return blank(link) if is_aside or is_number else f" {link['anchor']}".ljust(len(link[0]))

    def numbered(match: re.Match[str]) -> str:
        before = match.string[max(0, match.start() - 40) : match.start()]
        previous = marks[-1] if marks and marks[-1].kind == "number" else None
        gap = (
            match.string[previous.start + len(previous.written) : match.start()] if previous else ""
        )
        if previous and gap.strip() in ("", ",", "and"):
            before, form = previous.before, previous.form
        else:
            form = _form(match, before)
        marks.extend(
            Mark("number", str(number), match.start(), match[0], before, form)
            for number in _numbers(match["numbers"])
        )
        return match[0] if form == "value" else blank(match)

    text = _CODE_OR_IMAGE.sub(lambda code: "_" * len(code[0]), re.sub("</?sup>", blank, line))
    text = _NUMBERS.sub(numbered, _ANCHORED.sub(anchored, text))
    links, unlinked = take_links(re.sub("[A-Z]+", lambda word: word[0].lower(), text))
    for link in links:
        if "@" not in link.text.partition("/")[0]:
            marks.append(Mark("url", line[link.start : link.start + len(link.text)], link.start))
    if links:
        text = "".join(" " if bare == " " else c for c, bare in zip(text, unlinked, strict=True))
    for named in _NAMED.finditer(text):
        group = named.lastgroup or ""
        for name in re.split(" and |(?<=..)[和与](?=..)", named[group]):
            marks.append(Mark("site" if "site" in group else "name", name, named.start()))
    text = _EMPTY_BRACKETS.sub(blank, _INLINE_LABEL.sub(blank, text))
    return Passage(text, line, sorted(marks, key=lambda mark: mark.start))


def _numbers(written: str) -> Iterator[int]:
    for first, last in re.findall(r"(\d+)(?: ?[-–] ?\^?(\d+))?", written):
        yield from range(int(first), int(last or first) + 1)


def _form(match: re.Match[str], before: str) -> Literal["citation", "unsure", "value"]:
    if not (match[0].startswith("[") and match[0].strip("[]") == match["numbers"]):
        return "citation"  # no program writes [^1] or 【1】
    numbers = list(_numbers(match["numbers"]))
    opening = _INLINE_LABEL.sub("", before).lower()
    rest = _NUMBERS.sub("", match.string[match.end() : match.end() + 40])
    if numbers != sorted(set(numbers)) or re.search(r"[A-Za-z_]\([^()]*\)$", before):
        return "value"
    if not before:  # a program's output, unless a sentence goes on
        return "citation" if re.match(" [a-z]", rest) else "value"
    if re.search(r"\d ?[A-Za-z]{2,}$", before):  # a figure's unit
        return "unsure"
    if _BEFORE_EITHER.search(opening):
        return "unsure" if _ENDS_CLAUSE.match(rest) and not numbers[1:] else "value"
    if _BEFORE_VALUE.search(opening):
        return "value"
    if not re.search(r"[A-Za-z_\]]$", before):
        return "citation"
    return "unsure" if _ENDS_CLAUSE.match(rest) and not _VARIABLE.search(before) else "value"


def _passages(line: str, whole: Passage) -> Iterator[Passage]:
    """A mark belongs to the sentence that it is in or follows, so also after the full stop."""
    text, places = whole.text, [mark.start for mark in whole.marks]
    starts: list[int] = []
    at = 0
    for sentence in split_sentences(text):
        at = max(at, text.find(sentence, at))
        is_link = line[at - 1 : at] == "["  # whose mark is at its bracket
        if not re.fullmatch(r"[(（][^()（）]*[)）]\W*", sentence) or not starts:
            starts.append(at - is_link)
        at += len(sentence)
    # A paragraph's only citation covers it all, if it follows the last stop or "That is a record".
    last = starts[-1] if starts else 0
    closes = bool(places) and places[0] >= last and _is_empty(text[places[0] :])
    is_apart = closes and _ENDS_SENTENCE.search(text[max(0, places[0] - 20) : places[0]])
    shared = whole.marks if is_apart or (closes and _REFERS_BACK.match(text, last)) else []
    for start, end in zip([0, *starts[1:]], [*starts[1:], len(text)], strict=True):
        marker = LIST_MARKER.match(line) if start == 0 else None
        begin, sentence = marker.end() if marker else start, line[start:end].strip()
        for cut in (*_clause_ends(text, begin, end, places), end):
            marks = whole.marks[bisect_left(places, begin) : bisect_left(places, cut)]
            yield Passage(text[begin:cut], sentence, marks or list(shared))
            begin = cut


def _clause_ends(text: str, start: int, end: int, places: list[int]) -> Iterator[int]:
    """In "A has 5 [1] against B's 7 [2]" each figure has its own source."""
    for boundary in _BOUNDARY.finditer(text, start, end):
        since = start if boundary["strong"] else boundary.start()
        following = bisect_right(places, boundary.end() - 2)
        is_cited = following > bisect_left(places, since)
        before = (_DIGIT if boundary["gap"] is None else _FIGURE).search(
            text, start, boundary.start()
        )
        if is_cited and before and _DIGIT.search(text, boundary.end(), end):
            opens_link = boundary.end() - 1 in places[following : following + 1]
            yield (start := boundary.end() - opens_link)
