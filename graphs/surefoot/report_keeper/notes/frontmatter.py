"""A note's YAML as nodes that know their place in the text.

Nothing is loaded or dumped. Loading would read `7:30` as 450 and let a repeated key win in silence,
and dumping would rewrite keys and drop comments.
"""

import json
import re
from bisect import bisect_right

import yaml
from yaml import MappingNode, Node, ScalarNode

from surefoot.report_keeper.records.limits import RecordError

_Loader = getattr(yaml, "CBaseLoader", yaml.BaseLoader)

_OPENING = re.compile(r"\s*---+[^\S\r\n]*\r?\n")
_CLOSING = re.compile(r"^(?:---+|\.\.\.)[^\S\r\n]*(?:\r?\n|\Z)", re.MULTILINE)
_MISPLACED_METRICS = re.compile(r"^metrics[:：][^\S\n]*\n[^\S\n]+\S", re.MULTILINE)
# This matches what people type and YAML refuses: indents of tabs or wide spaces, and colons that
# are wide or have no plain space after them.
_TYPO = re.compile(
    r"""^(?P<indent>[ ]*+[\t\u3000\u00a0][ \t\u3000\u00a0]*+)?+
        (?:(?P<key>[ ]*+(?:"(?:[^"\\\n]|\\.)*+"|[^\s:：\#"'\[{-][^:：\n]*+))
           (?P<colon>：(?![^\n\#]*:[ ])|:(?![ \r\n:]|//)))?
        (?(indent)|(?(key)|(?!)))""",
    re.MULTILINE | re.VERBOSE,
)
_DEEP = re.compile(r"(?:[-?][ \t]+){100}")
_MOST_BRACKETS = 1000  # The C parser recurses once for each level.
_PLAIN = re.compile(r"[^\W\d_][\w-]*(?: [\w-]+)*")
_KEYWORDS = {"y", "n", "yes", "no", "on", "off", "true", "false", "null"}


class Frontmatter:
    """A note's parsed YAML.

    `start` and `end` bound it in the text, and `body` is where the rest begins. All three are 0
    if the note has no frontmatter.
    """

    def __init__(self, text: str) -> None:
        self.start = self.end = self.body = 0
        self.pairs: list[tuple[ScalarNode, Node]] = []
        self._repaired_at: list[int] = []
        self._growth = [0]
        if not (opening := _OPENING.match(text)):
            if _MISPLACED_METRICS.search(text):
                raise RecordError("the frontmatter's opening --- is not the file's first line")
            return
        if not (closing := _CLOSING.search(text, opening.end())):
            raise RecordError("the frontmatter has no closing ---")
        self.start, self.end, self.body = opening.end(), closing.start(), closing.end()
        root = self._compose(text[self.start : self.end], text.count("\n", 0, self.start) + 1)
        if root is not None and not isinstance(root, MappingNode):
            raise RecordError("the frontmatter is not a list of `key: value` lines")
        self.pairs = pairs_of(root) if root else []

    def span(self, node: Node) -> tuple[int, int]:
        """Return a node's position in the note's own text, before any typos were repaired."""
        return self._position(node.start_mark.index), self._position(node.end_mark.index)

    def _position(self, repaired: int) -> int:
        return self.start + repaired - self._growth[bisect_right(self._repaired_at, repaired)]

    def _compose(self, source: str, first_line: int) -> Node | None:
        if source.count("[") + source.count("{") > _MOST_BRACKETS or _DEEP.search(source):
            raise RecordError("the frontmatter is nested too deeply")
        try:
            node: Node | None = yaml.compose(_TYPO.sub(self._repair, source), _Loader)
        except yaml.MarkedYAMLError as error:
            line = first_line + (error.problem_mark.line if error.problem_mark else 0)
            raise RecordError(f"line {line} is not valid YAML: {error.problem}") from None
        except (yaml.YAMLError, RecursionError) as error:
            cause = str(error).partition("\n")[0]
            raise RecordError(f"the frontmatter is not valid YAML: {cause}") from None
        return node

    def _repair(self, typo: re.Match[str]) -> str:
        indent = (typo["indent"] or "").replace("\u00a0", " ")
        indent = re.sub("[\t\u3000]", "  ", indent)
        self._grow(typo.end("indent"), len(indent) - len(typo["indent"] or ""))
        if not typo["key"]:
            return indent
        self._grow(typo.end(), 1)
        return f"{indent}{typo['key']}: "

    def _grow(self, at: int, by: int) -> None:
        if by:
            self._growth.append(self._growth[-1] + by)
            self._repaired_at.append(at + self._growth[-1])


def pairs_of(mapping: MappingNode) -> list[tuple[ScalarNode, Node]]:
    return [(key, value) for key, value in mapping.value if isinstance(key, ScalarNode)]


def as_yaml(name: str) -> str:
    """Quote a name if some YAML reader would not take it for text."""
    is_plain = _PLAIN.fullmatch(name) and name.lower() not in _KEYWORDS
    return name if is_plain else json.dumps(name, ensure_ascii=False)
