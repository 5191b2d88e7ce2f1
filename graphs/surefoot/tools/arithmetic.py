"""The `calculator` tool: exact arithmetic on fractions, with bounded work and no `eval`."""

import ast
import math
import operator
import re
import unicodedata
from collections.abc import Callable
from decimal import Context, Decimal, Inexact, Overflow
from fractions import Fraction
from typing import Annotated, Any

from langchain_core.tools import StructuredTool, ToolException

MAX_LENGTH = 2000
MAX_DIGITS = 1000
SHOWN_DIGITS = 28

_MAX_BITS = math.ceil(MAX_DIGITS * math.log2(10))
_TOO_LARGE = f"a number in it would need more than {MAX_DIGITS} digits"
_SIGNS = str.maketrans({"×": "*", "·": "*", "÷": "/", "⁄": "/", "−": "-", "–": "-", "^": "**"})
_SUPERSCRIPTS = re.compile("[⁻⁰¹²³⁴⁵⁶⁷⁸⁹]+")
_PERCENT = re.compile(r"(?<![\w.])([\d.]+)\s*%(?!\s*[\w(.]|\s+-[\d(])")
_LEADING_ZEROS = re.compile(r"(?<![\w.])0+(?=\d)")
_THOUSANDS = re.compile(r"\d,\d{3}(?!\d)")

_OPERATORS: dict[type[ast.AST], Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
}
_CONSTANTS = {
    "pi": "3.1415926535897932384626433832795028841971693993751",
    "e": "2.7182818284590452353602874713526624977572470937000",
}


def _round(value: Fraction, places: Fraction = Fraction(0)) -> Fraction:
    """Round halves away from zero, as people do."""
    if places.denominator != 1 or abs(places) > MAX_DIGITS:
        raise ValueError(f"round takes a whole number of places, at most {MAX_DIGITS}")
    scale = Fraction(10) ** int(places)
    return math.floor(abs(value) * scale + Fraction(1, 2)) / scale * (-1 if value < 0 else 1)


_EXACT: dict[str, Callable[..., Any]] = {
    "abs": abs,
    "ceil": math.ceil,
    "floor": math.floor,
    "max": lambda first, *rest: max((first, *rest)),
    "min": lambda first, *rest: min((first, *rest)),
    "round": _round,
}
_APPROXIMATE = ("exp", "ln", "log10", "sqrt")
_FUNCTIONS = ", ".join(sorted([*_EXACT, *_APPROXIMATE]))


class _Evaluation:
    def __init__(self, source: str) -> None:
        self._source = source
        self._context = Context(prec=50, Emax=MAX_DIGITS, Emin=-MAX_DIGITS)

    def text(self) -> str:
        """Return the value in full if its decimals end, and otherwise to `SHOWN_DIGITS` digits."""
        value = self._value(ast.parse(self._source, mode="eval").body)
        whole = Context(prec=4 * MAX_DIGITS)
        number = whole.divide(value.numerator, value.denominator)
        if whole.flags[Inexact] or self._context.flags[Inexact]:
            number = Context(prec=SHOWN_DIGITS).normalize(number)
            if abs(number.adjusted()) >= SHOWN_DIGITS:
                return format(number, "e")
        return format(number, "f")

    def _value(self, node: ast.expr) -> Fraction:
        value = Fraction(self._unbounded(node))
        if max(value.numerator.bit_length(), value.denominator.bit_length()) > _MAX_BITS:
            raise ValueError(_TOO_LARGE)
        return value

    def _unbounded(self, node: ast.expr) -> Any:
        match node:
            case ast.Constant(value=int() | float()) if not isinstance(node.value, bool):
                return self._literal(node)
            case ast.Name(id=name) if name in _CONSTANTS:
                self._context.flags[Inexact] = True
                return _CONSTANTS[name]
            case ast.BinOp(left, ast.Pow(), right):
                return self._power(self._value(left), self._value(right))
            case ast.BinOp(left, op, right) if type(op) in _OPERATORS:
                return _OPERATORS[type(op)](self._value(left), self._value(right))
            case ast.UnaryOp(op, operand) if type(op) in _OPERATORS:
                return _OPERATORS[type(op)](self._value(operand))
            case ast.Call(ast.Name(id=name), arguments, []) if name in _EXACT:
                return _EXACT[name](*map(self._value, arguments))
            case ast.Call(ast.Name(id=name), [argument], []) if name in _APPROXIMATE:
                return self._bounded(
                    getattr(self._context, name)(self._decimal(self._value(argument)))
                )
        raise ValueError(
            f"{ast.unparse(node)[:40]!r} is not supported. Use numbers, + - * / // % ** and "
            f"brackets, pi, e, and the functions {_FUNCTIONS}"
        )

    def _literal(self, node: ast.Constant) -> Any:
        if isinstance(node.value, int):
            return node.value
        # The number is read from the source, because the parser has rounded it to a float.
        return self._bounded(Decimal(self._source[node.col_offset : node.end_col_offset]))

    def _power(self, base: Fraction, exponent: Fraction) -> Any:
        digits = Fraction(math.log10(max(abs(base.numerator), base.denominator)))
        if exponent.denominator == 1 and digits * abs(exponent) <= MAX_DIGITS:
            return base**exponent
        return self._bounded(self._context.power(self._decimal(base), self._decimal(exponent)))

    def _decimal(self, value: Fraction) -> Decimal:
        return self._context.divide(value.numerator, value.denominator)

    @staticmethod
    def _bounded(number: Decimal) -> Decimal:
        if not number.is_finite():
            raise ValueError("it has no finite value")
        if abs(number.adjusted()) > MAX_DIGITS:
            raise ValueError(_TOO_LARGE)
        return number


def calculate(expression: str) -> str:
    """Evaluate an expression, or raise a `ValueError` that says what is wrong with it."""
    if len(expression) > MAX_LENGTH:
        raise ValueError(f"it is longer than {MAX_LENGTH} characters")
    source = unicodedata.normalize("NFKC", _SUPERSCRIPTS.sub(r"**(\g<0>)", expression))
    source = " ".join(source.translate(_SIGNS).split()).rstrip("= ")
    if _THOUSANDS.search(source):
        raise ValueError("leave thousands separators out, and put a space after each other comma")
    source = _PERCENT.sub(r"(\1/100)", _LEADING_ZEROS.sub("", source))
    try:
        return _Evaluation(source).text()
    except SyntaxError as error:
        raise ValueError(f"it is not a valid expression ({error.msg})") from None
    except ZeroDivisionError:
        raise ValueError("division by zero") from None
    except Overflow:
        raise ValueError(_TOO_LARGE) from None
    except ArithmeticError:
        raise ValueError("it has no real value") from None
    except TypeError:
        raise ValueError("a function has the wrong number of arguments") from None
    except (RecursionError, MemoryError):
        raise ValueError("it is nested too deeply, or has too many terms") from None


def _calculator(
    expression: Annotated[str, "A whole expression, such as (71.8 - 72.4) / 72.4 * 100"],
) -> str:
    try:
        return calculate(expression)
    except ValueError as error:
        raise ToolException(f"Error: cannot evaluate the expression: {error}.") from None


calculator = StructuredTool.from_function(
    _calculator,
    name="calculator",
    description=f"Exact decimal arithmetic: + - * / // % ** and brackets, pi, e, {_FUNCTIONS}.",
    handle_tool_error=True,
    metadata={"effect": "read", "idempotent": True},
)
