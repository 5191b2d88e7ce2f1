"""Finding what a server should have taken out of a reply's text: thinking, and tool calls.

Each family of models spells its tags differently, so a tag is known by the words in its name. A
tag that stands in code, in quotes or as a word of a sentence is only being talked about.
"""

import json
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from itertools import islice
from typing import Any, NamedTuple

_QUOTED = re.compile(r'```.*?```|`[^`\n]*`|(?<![\w=])"[^"\n]*"|“[^“”\n]*”', re.DOTALL)
_CODE = re.compile(r"```.*?```|`[^`\n]*`", re.DOTALL)
_FENCE = re.compile(r"```\w*|`")
_SENTENCE_SO_FAR = re.compile(r"(?:[\w,:] |[\u4e00-\u9fff(（'‘「，、：])\Z")
_SENTENCE_GOES_ON = re.compile(r" [a-z(]| ?[\u4e00-\u9fff]|[.,;:?)'’」。，、）]")
_MOST_CANDIDATES = 200
_MOST_THOUGHTS = 30

_THOUGHT = r"(?:\w{1,12}[:-])?(?:think|thinking|thoughts?|reasoning|scratchpad|inner_monologue)"
_OPENS_THINKING = re.compile(
    rf"(?i:[<◁]\|?(?:(?:begin|start)_(?:of_)?)?{_THOUGHT}\|?[>▷])|\[THINK\]|<\|channel>thought"
    r"|(?:<\|start\|>assistant)?<\|channel\|>analysis<\|message\|>"
    r"|\Aanalysis(?=[A-Z])"  # This is gpt-oss, on a server that drops its special tokens.
)
_CLOSES_THINKING = re.compile(
    rf"(?i:[<◁]\|?(?:/|end_(?:of_)?){_THOUGHT}\|?[>▷])|\[/THINK\]|<channel\|>"
    r"|(?:<\|end\|>\s?)?(?:<\|start\|>assistant)?<\|channel\|>final(?: ?<\|constrain\|>\w+)?"
    r"(?:<\|message\|>)?|assistantfinal|<\|end\|>(?=<\|start\|>)|assistant(?=commentary to=)"
)
_AROUND_ANSWER = re.compile(
    r"\A(?:<\|start\|>assistant)?<\|channel\|>final<\|message\|>|\A<\|\w+_(?:response|solution)\|>"
    r"|<\|(?:return|end\w*)\|>\Z",
    re.IGNORECASE,
)

_CALL_TAG = re.compile(
    r"<\s{0,3}/?[｜|]{1,3}\s{0,3}DSML\s{0,3}[｜|][^<>\n]{0,80}>?"
    r"|<[/|｜]{0,2}[\w:]{0,20}?(?i:(?:tool|function)[_▁-]?(?:call|use|code)|python_(?:tag|start))"
    r"[^<>\n]{0,80}>|<\|(?i:action_start|start_action)\|>|</(?:function|invoke)>(?=\s*\Z)"
    r"|<(?:\w{1,12}:)?(?:invoke\s{1,3}name|function|parameter)=[^<>\n]{0,80}>?"
    r"|\[(?:TOOL_CALLS?|TOOL_REQUEST)\]|\bfunctools(?=\[\{)|✿FUNCTION✿"
    r"|(?:(?:<\|start\|>)?assistant)?(?:(?:<\|channel\|>)?(?:commentary|analysis))? ?"
    r"\bto=functions\.[\w-]+|<\|channel\|>\w+ to=[\w.-]+"
)
_JSON_START = re.compile(r"""(?:\[\s{0,20})?\{\s{0,20}["']""")
_NAME_KEYS = ("name", "tool", "tool_name", "function", "function_name", "action", "recipient_name")
_ARGUMENT_KEYS = (
    "arguments",
    "args",
    "parameters",
    "params",
    "input",
    "tool_input",
    "action_input",
)
_WRAPPER_KEYS = (
    "function",
    "function_call",
    "functionCall",
    "tool_call",
    "tool_calls",
    "tool_uses",
)
_BROKEN_JSON = re.compile(
    rf"""[\[\s]*\{{\s*["'](?:{"|".join(_NAME_KEYS)})["']:\s*["']([\w.-]+)["'],"""
    rf"""\s*["'](?:{"|".join(_ARGUMENT_KEYS)})["']"""
)
_OFFER = (
    r"example|e\.g\.|for instance|looks? like|like (?:this|so)|such as|format is|syntax"
    r"|would (?!you|like)|you (?:can|could)|例|比如|格式"
)
_EXAMPLE = re.compile(rf"{_OFFER}|\bI (?:called|sent|used)", re.IGNORECASE)
_ASKS_TO_BE_SHOWN = re.compile(
    r"\b(?:examples?|formats?|syntax|json|code|python|script|schema|api|payload|explain|document)\b"
    r"|look like|how (?:do|does|would|can|could|should|to|is)\b.{0,60}\b(?:call|use|invoke|work)"
    r"|例|格式|语法|代码|(?:怎么|如何)(?:调|使?用)",
    re.IGNORECASE,
)
_NAME_THEN_JSON = re.compile(r"[\s`]*(?i:call:? )?([\w-]+)[ (]*(?=\{)")
_REACT = re.compile(r"^(?:Thought:.*\n+)?\**Action:\** *[\w.-]+\s+\**Action Input:", re.MULTILINE)
_WHOLE_PYTHONIC = re.compile(r"\[[a-z][\w.]*\((?:\w+ ?=.*)?\)\]|[a-z]+_\w+\(\w+=.*\)", re.DOTALL)


def split_thinking(text: str) -> tuple[str, str]:
    """The thinking that a model wrote into its text, and the answer without it.

    Thinking that is never closed leaves no answer. A text with no thinking comes back unchanged.
    """
    thoughts: list[str] = []
    answer = text
    while len(thoughts) < _MOST_THOUGHTS and (parts := _first_thought(answer.strip())):
        before, thought, after = parts
        thoughts.append(thought.strip())
        answer = before + after.lstrip()
    if not thoughts:
        return "", text
    return "\n\n".join(filter(None, thoughts)), _AROUND_ANSWER.sub("", answer.strip()).strip()


def _first_thought(text: str) -> tuple[str, str, str] | None:
    """The text before the first thought, the thought, and the text after it."""
    opening, first_closing = _OPENS_THINKING.search(text), _CLOSES_THINKING.search(text)
    if not opening and not first_closing:
        return None
    prose = _blank(_QUOTED, text)
    closing = next((t for t in _CLOSES_THINKING.finditer(prose) if not _is_word(text, t)), None)
    if closing and not (opening and opening.start() < closing.start()):
        return "", text[: closing.start()], text[closing.end() :]  # The template opened it.
    if not opening or prose[opening.start()] == "\0":
        return None
    before = text[: opening.start()]
    stands_apart = before.rstrip(" ").endswith(tuple("\n.!?。！？")) and not before.startswith("<")
    is_pair = first_closing and len(before) < 20 and before.rstrip().endswith((",", ":"))
    if before and (not (stands_apart or is_pair) or _is_example(text, opening.start())):
        return None  # It is an example, or an element of an XML document.
    if not closing and _SENTENCE_GOES_ON.match(text, opening.end()):
        is_subject = text[opening.end()].isascii() or text.startswith(("标签", "和"), opening.end())
        if is_subject:  # The answer begins "<think> is the tag that".
            return None
    if closing := closing or first_closing:
        return before, text[opening.end() : closing.start()], text[closing.end() :]
    return before, text[opening.end() :], ""


def written_call(text: str, tools: Collection[str], question: str | None = None) -> int | None:
    """Where a tool call that is written as text begins, or `None` if the text has none.

    `tools` are the names of the agent's tools. An agent without any may well be asked for JSON or
    code in the shape of a call, so only a model's own tags count then.

    A weak model offers the call that it should have made as an example: "Here is how you can get
    that". So a call of the agent's own tool passes for one only if the `question` asks to see one.
    """
    unasked = question is not None and not _ASKS_TO_BE_SHOWN.search(question)
    if unasked and any(name in text for name in tools):
        text = _blank(re.compile(_OFFER, re.IGNORECASE), text, "x")
    prose = _blank(_CODE, text)
    only_code = not prose.replace("\0", "").strip()
    if only_code:  # Code is a quotation only if there is something around it.
        prose = _blank(_FENCE, text, "\n")
    starts = [*islice(_tagged_calls(prose), 1)]
    if tools:
        starts += islice(_json_calls(text, tools), 1)
        starts += _plain_calls(prose, tools, only_code)
        if unasked:
            starts += _named_calls(text, tools)
        if unasked and "```" in text:
            starts += _plain_calls(_blank(_FENCE, text, "\n"), tools, only_code=True)
        starts += islice(_fenced_calls(text, tools), 1)
    if not starts:
        return None
    before = text[: min(starts)]
    fence = before.rfind("```") if before.count("```") % 2 else len(before)
    return 0 if only_code else fence


class WrittenCall(NamedTuple):
    name: str
    arguments: dict[str, Any]
    before: str
    after: str
    """The words around it, less code fences and stray brackets."""


def read_written_call(text: str, tools: Collection[str]) -> WrittenCall | None:
    """The text's first call, if it is whole JSON for a known tool."""
    for start in islice(_json_calls(text, tools), 1):
        with suppress(ValueError, RecursionError):
            value, end = json.JSONDecoder(strict=False).raw_decode(text, start)
            name, arguments = _called(value)
            if name and name in tools and isinstance(arguments, dict):
                around = (
                    _FENCE.sub("", part).strip("}] \n") for part in (text[:start], text[end:])
                )
                return WrittenCall(name, arguments, *around)
    # The other simple form is a name before its arguments, as in `CALL lookup {"depot": "x"}`.
    if (named := _NAME_THEN_JSON.match(text)) and named[1] in tools:
        with suppress(ValueError, RecursionError):
            arguments, end = json.JSONDecoder(strict=False).raw_decode(text, named.end())
            return WrittenCall(named[1], arguments, "", text[end:].strip("`)}] \n"))
    return None


def _tagged_calls(prose: str) -> Iterator[int]:
    """The start of each line's tags, unless a sentence leads up to them and goes on after them."""
    if not _CALL_TAG.search(prose):
        return
    for line in re.finditer(r".+", prose):
        if tags := list(_CALL_TAG.finditer(prose, *line.span())):
            first, last = tags[0], tags[-1]
            quoted = prose.endswith(('"', "“"), 0, first.start())
            quoted = quoted and prose.startswith(('"', "”"), last.end())
            is_short = len(tags) <= 2 and last.end() - first.start() < 40
            is_subject = is_short and re.match(r" [a-z]+ ", prose[last.end() : line.end()])
            if not (quoted or is_subject or _is_word(prose, first, last)):
                yield first.start()


def _fenced_calls(text: str, tools: Collection[str]) -> Iterator[int]:
    """The start of each code block that is a tagged call to one of the agent's own tools."""
    for code in _CODE.finditer(text):
        body = _FENCE.sub("", code[0]).lstrip()
        if code[0].startswith("```") and _CALL_TAG.match(body):
            names = re.findall(r"[\w-]+", body[:200])
            if any(name in tools for name in names) and not _is_example(text, code.start()):
                yield code.start()


def _json_calls(text: str, tools: Collection[str]) -> Iterator[int]:
    """The start of each JSON value that has a call's keys and is not shown as an example."""
    end = 0
    for found in islice(_JSON_START.finditer(text), _MOST_CANDIDATES):
        if (start := found.start()) < end:
            continue
        try:
            value, end = json.JSONDecoder(strict=False).raw_decode(text, start)
            name, _ = _called(value)
        except (ValueError, RecursionError):
            broken = _BROKEN_JSON.match(text, start)
            name, end = (broken[1], len(text)) if broken else (None, start)
        if not name:
            continue
        lead, rest = _FENCE.sub("", text[:start]), _FENCE.sub("", text[end:]).strip()
        if lead.strip():
            in_sentence = text[start - 1] == "`" or lead.rstrip(" ").endswith(("=", "("))
            if in_sentence or _is_example(text, start):
                continue
        # A model that invents a tool stops after the call, and other data rarely has "arguments".
        is_alone = not rest and (not lead.strip() or '"arguments"' in text[start:end])
        if name.rpartition(".")[2] in tools or (is_alone and re.fullmatch(r"[a-z][\w.-]*", name)):
            yield start


def _called(value: Any) -> tuple[str | None, Any]:
    """The tool's name and arguments, if the value holds both and nothing that a call lacks."""
    if isinstance(value, list) and value:
        return _called(value[0])
    if not isinstance(value, dict):
        return None, None
    for wrapper in _WRAPPER_KEYS:
        if (call := _called(value.get(wrapper)))[0]:
            return call
    name = next((value[key] for key in _NAME_KEYS if isinstance(value.get(key), str)), None)
    key = next((key for key in _ARGUMENT_KEYS if key in value), None)
    if not key or len(value.keys() - {"id", "type", "call_id", "tool_call_id", "thought"}) != 2:
        return None, None
    if isinstance(value[key], dict):
        is_call = "properties" not in value[key]  # With a schema, it defines a tool.
    else:
        is_call = key in ("arguments", "tool_input", "action_input")
    return name if is_call else None, value[key]


def _named_calls(text: str, tools: Collection[str]) -> Iterator[int]:
    """A call in an unknown markup: one of the agent's tools stands where a name would."""
    folded = text.lower()  # a model may start its "sentence" with a capital
    if names := "|".join(f"(?i:{re.escape(n)})" for n in sorted(tools) if n.lower() in folded):
        label = r"(?i:tool|function|call|invoke|action|name)\w{0,8}"
        forms = (
            rf"""{label}["']?\s?[:=>]\s*["']?(?:{names})(?:["']\s*[,>}}]|\s?[({{<]| with arg)""",
            rf"""\b(?:{names})["'`*]*\s?:?\s*\(?\{{\s*["']""",  # its arguments follow, as JSON
        )
        if (call := re.search("|".join(forms), text)) and not _is_example(text, call.start()):
            yield text.rfind("\n", 0, call.start()) + 1


def _plain_calls(prose: str, tools: Collection[str], only_code: bool) -> Iterator[int]:
    """The start of calls in Python's or ReAct's style, or in a tag that is named for the tool."""
    if not only_code and _WHOLE_PYTHONIC.fullmatch(prose.strip()):
        yield 0
    found = [_REACT.search(prose)]
    if names := "|".join(re.escape(name) for name in sorted(tools) if name in prose):
        name = rf"(?:functions\.|default_api\.)?(?:{names})"
        forms = (
            rf"(?:\[|print\()?{name}\((?:(?:\w+ ?=|[\"'{{\d]).*\)\]?|\)+\]?)?[ ;]*$",
            rf"(?:Thought:.*\n+)?Action(?: \d+)?: *{name} *(?:[\[({{]|$)",
            rf"{name}(?:\[ARGS\]|\s*)\{{\s*\"",
            rf"<{name}(?: \w+=[^<>\n]*/>|>\s*[<{{](?s:.{{,2000}}?)</{name}>)\s*\Z",
        )
        in_line = rf"\[{name}\((?:\w+=[^\n\[]*)?\)\]\s*\Z"
        found.append(re.search(rf"^ ?(?:{'|'.join(forms)})|{in_line}", prose, re.MULTILINE))
    yield from (call.start() for call in found if call and not _is_example(prose, call.start()))


def _is_example(text: str, start: int) -> bool:
    """Whether the sentence before this position presents what follows as an example."""
    lead = _FENCE.sub("", text[max(start - 200, 0) : start]).rstrip()
    sentence = re.split(r"(?<=[.!?]) (?=[A-Z])|。(?=.)|\n\n", lead)[-1]
    return bool(_EXAMPLE.search(sentence))


def _is_word(text: str, first: re.Match[str], last: re.Match[str] | None = None) -> bool:
    """Whether a sentence leads up to the `first` tag and goes on after the `last`."""
    leads_up = _SENTENCE_SO_FAR.search(text, max(first.start() - 2, 0), first.start())
    return bool(leads_up and _SENTENCE_GOES_ON.match(text, (last or first).end()))


def _blank(pattern: re.Pattern[str], text: str, filler: str = "\0") -> str:
    """The text with each match overwritten, so that positions stay as they were."""
    return pattern.sub(lambda match: filler * len(match[0]), text)
