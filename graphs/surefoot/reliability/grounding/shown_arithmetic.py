"""Evaluating the arithmetic that an answer writes out, such as "3 × $20 = $60"."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from surefoot.quantities.text import pattern
from surefoot.quantities.units import UNIT_AFTER_NUMBER
from surefoot.reliability.grounding.figures import Figure

MAX_TOKENS = 80

_COMMANDS = {"times": "×", "cdot": "×", "div": "÷", "approx": "≈", "pi": "π", "sqrt": "√"}
_MATH = pattern(r"\$\$?(?=[^$]{0,200}\\[a-z%$])((?:\\\$|[^$]){1,400}?)\$\$?(?!\d)")
_SYMBOL = pattern(rf"\\({'|'.join(_COMMANDS)})(?![a-z])")
_MARKUP = pattern(r"\\(?:left|right)(?=[()\[\]]) | \\[()\[\],;!] | \\(?=[%$]) | \{(?=,\})|(?<=,)\}")
_WRAPPER = pattern(r"\\(?:text\w{0,2}|math\w{2}|boxed)\{([^{}]*)\}")
_FRACTION = pattern(r"\\[dt]?frac" + 2 * r"\{((?:[^{}]|\{[^{}]*\})*+)\}")

_OPERATOR = pattern(r"[\d)²³%]\ ?[-+*/×÷^x·] | [+×÷^√²³] | \ [-*/x]\ ")
# Words between an operand and the next operator name its unit: "24 hours × 60 minutes".
_TOKEN = pattern(
    r"""(?P<number>\d++(?:,\d{3})*+(?:\.\d++)?)(?P<percent>%)?
      (?:(?:\ |/(?=[a-z]{3}))?(?!x\b|x\d)[a-z°\u4e00-\u9fff]{1,12}(?:/[a-z]{1,12})?
        (?=\ ?[+×÷*/)²]|\ [-x]\ ))?
    | (?P<symbol>(?<=[\d)])\*\*(?=[\d(]) | (?<!\*)\*(?!\*)
      | [-+/×÷·^(){}√π²³] | (?<![a-z])x(?![a-z]))
    | (?P<variable>(?<![a-z'])[b-hj-z](?![a-z]))
    | (?P<ignored>\*\*|[\ $€£¥]) | [a-z]+ | ."""
)
_SPELLINGS = {"×": "*", "x": "*", "·": "*", "÷": "/", "**": "^", "{": "(", "}": ")"}
_CONSTANTS: dict[str, list["_Token"]] = {"π": [math.pi], "²": ["^", 2.0], "³": ["^", 3.0]}
_DEFINITION = pattern(r"\ ?(?:[=≈]|等于|约等于|is\b|equals\b)")

_OPENS_A_SUM = pattern(r"(?:^|[:=|]|\bis)[\ *$€£¥]*$")
_EQUALS = pattern(r"\ ?=[\ *]*")
_ENDS_A_SUM = pattern(r"\**(?:[.,|]?(?:$|\ [a-z|]{2})|\ \|)")

_Token = float | str


@dataclass(frozen=True)
class Expression:
    """A piece of arithmetic in a sentence. The value of a formula with variables is NaN."""

    span: range
    value: float

    def comes_to(self, figure: Figure) -> bool:
        return figure.start not in self.span and self.equals(figure)

    def equals(self, figure: Figure) -> bool:
        factors = (1, 0.01) if figure.unit == "percent" else (1,)
        return any(low <= self.value <= high for low, high in map(figure.bounds, factors))


def without_latex(text: str) -> str:
    """Rewrite the text's LaTeX in the notation of plain arithmetic."""
    if "\\" not in text:
        return text
    text = _MARKUP.sub("", _MATH.sub(r"\1", text))
    text = _WRAPPER.sub(r"\1", _SYMBOL.sub(lambda match: _COMMANDS[match[1]], text))
    return _FRACTION.sub(r"((\1)÷(\2))", _FRACTION.sub(r"((\1)÷(\2))", text))


def supported_by_shown_arithmetic(
    sentence: str, unsupported: Sequence[Figure], own: Sequence[Figure], earlier: Sequence[Figure]
) -> list[Figure]:
    """Return the `unsupported` figures that the sentence's own arithmetic accounts for.

    Such a figure is an operand of a supported result, or the result of supported operands. The
    supported figures are the sentence's `own`, and those of `earlier` sentences.
    """
    shown = [figure for figure in unsupported if _is_unit_defined(figure, sentence)]
    for expression in _expressions(sentence):
        operands = [figure for figure in unsupported if figure.start in expression.span]
        if not operands:
            shown += filter(expression.comes_to, unsupported)
        elif math.isnan(expression.value):
            shown += operands if "=" in sentence else []
        elif any(map(expression.comes_to, own)) or any(map(expression.equals, earlier)):
            shown += operands
    return shown


def miscalculated(sentence: str, figures: Sequence[Figure]) -> Iterator[Figure]:
    """Yield each result that its own sum does not give, such as the 70 of "3 × $20 = $70"."""
    for expression in _expressions(sentence) if "=" in sentence else ():
        opening = sentence[: expression.span.start + 1]
        equals = _EQUALS.match(sentence, expression.span.stop)
        if math.isnan(expression.value) or not equals or not _OPENS_A_SUM.search(opening):
            continue
        for figure in figures:
            # A unit may change a result altogether, and rounded operands move it a little.
            is_result = figure.start == equals.end() and figure.unit in ("", "money")
            is_last = _ENDS_A_SUM.match(sentence, figure.start + len(figure.text))
            is_near = math.isclose(abs(figure.value), abs(expression.value), rel_tol=0.01)
            if is_result and is_last and not (is_near or expression.comes_to(figure)):
                yield figure


def _is_unit_defined(figure: Figure, sentence: str) -> bool:
    """Tell whether the figure is the 1 of a definition such as "1 mile = 1.609 km"."""
    unit = figure.text == "1" and UNIT_AFTER_NUMBER.match(sentence, figure.start + 1)
    return bool(unit and _DEFINITION.match(sentence, unit.end()))


def _expressions(sentence: str) -> Iterator[Expression]:
    if not _OPERATOR.search(sentence):
        return
    run: list[re.Match[str]] = []
    for match in _TOKEN.finditer(f"{sentence};"):
        if match.lastgroup == "ignored":
            continue
        # In "22.9 (70 ÷ 3.06)" the bracket opens a remark, and multiplies nothing.
        is_new = bool(run) and _ends_operand(run[-1]) and _starts_operand(match)
        is_new = is_new and (run[-1].end() < match.start() or bool(run[-1]["number"]))
        if is_new or not match.lastgroup:
            yield from _evaluated(run)
            run = []
        if match.lastgroup:
            run.append(match)


def _starts_operand(match: re.Match[str]) -> bool:
    return match["symbol"] in (None, "(")


def _ends_operand(match: re.Match[str]) -> bool:
    return match["symbol"] in (None, ")", "²", "³")


def _evaluated(run: list[re.Match[str]]) -> Iterator[Expression]:
    if not 1 < len(run) <= MAX_TOKENS:
        return
    tokens = [token for match in run for token in _read(match)]
    span = range(run[0].start() - 1, run[-1].end())
    if any(match["variable"] for match in run):
        if not {"+", "*", "^"}.isdisjoint(tokens):  # "45 m/s" is not a formula.
            yield Expression(span, math.nan)
    elif "√" in tokens or not {"+", "-", "*", "/", "^"}.isdisjoint(tokens[1:]):
        # The brackets of a remark may open or close outside the arithmetic.
        unclosed = tokens.count("(") - tokens.count(")")
        stack = [*["("] * -unclosed, *tokens, *[")"] * unclosed, ";"][::-1]
        try:
            value = _sum(stack)
        except (ArithmeticError, ValueError):
            return
        if stack == [";"]:
            yield Expression(span, value)


def _read(match: re.Match[str]) -> list[_Token]:
    if match["number"]:
        return [float(match["number"].replace(",", "")) / (100 if match["percent"] else 1)]
    return _CONSTANTS.get(match[0]) or [_SPELLINGS.get(match[0], match[0])]


def _sum(stack: list[_Token]) -> float:
    value = _product(stack)
    while stack[-1] in ("+", "-"):
        value += _product(stack) if stack.pop() == "+" else -_product(stack)
    return value


def _product(stack: list[_Token]) -> float:
    value = _power(stack)
    while stack[-1] not in ("+", "-", ")", ";"):
        operator = stack.pop() if stack[-1] in ("*", "/") else "*"
        value = value / _power(stack) if operator == "/" else value * _power(stack)
    return value


def _power(stack: list[_Token]) -> float:
    token = stack.pop()
    if token in ("-", "√"):
        return -_power(stack) if token == "-" else math.sqrt(_power(stack))
    value = _sum(stack) if token == "(" else float(token)
    if token == "(" and stack.pop() != ")":
        raise ValueError("unbalanced brackets")
    if stack[-1] != "^":
        return value
    stack.pop()
    return math.pow(value, _power(stack))
