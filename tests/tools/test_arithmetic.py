import pytest

from surefoot.tools import calculator


@pytest.mark.parametrize(
    ("expression", "value"),
    [
        ("0.1 + 0.2", "0.3"),
        ("71.8 − 72.4", "-0.6"),
        ("(1 + 2) * 3 - 4 / 8", "8.5"),
        ("1/3 * 3", "1"),
        ("2/3", "0.6666666666666666666666666667"),
        ("2^100", str(2**100)),
        ("-2**2", "-4"),
        ("2**-2", "0.25"),
        (
            "12345678901234567890.12345678901234567890 * 10",
            "123456789012345678901.234567890123456789",
        ),
        ("１２ × （3 ÷ 4） =", "9"),
        ("3² + 10⁻¹", "9.1"),
        ("2480 * 17.5%", "434"),
        ("50% - 10%", "0.4"),
        ("17 % 5", "2"),
        ("17 // 5", "3"),
        ("007 + 1e3 + 0.05", "1007.05"),
        ("round(2.5) + round(-0.125, 2)", "2.87"),
        ("max(1, 250) + min(3, abs(-2)) + floor(1.9) + ceil(0.1)", "254"),
        ("sqrt(16) + log10(1000)", "7"),
        ("sqrt(2)**2", "2"),
        ("8**(1/3)", "2"),
        ("pi", "3.141592653589793238462643383"),
        ("1000 * 1.05**1000", "1546318920731927238984568.017"),
        ("1**(10**500)", "1"),
    ],
)
def test_expressions_are_exact(expression, value):
    assert calculator.invoke({"expression": expression}) == value


@pytest.mark.parametrize(
    ("expression", "cause"),
    [
        ("1/0", "division by zero"),
        ("0**-1", "division by zero"),
        ("sqrt(-1)", "no real value"),
        ("ln(0)", "no finite value"),
        ("", "not a valid expression"),
        ("2 +", "not a valid expression"),
        ("1,234 * 2", "thousands separators"),
        ("round()", "number of arguments"),
        ("x + 1", "not supported"),
        ("True + 1", "not supported"),
        ("'a' * 9", "not supported"),
        ("__import__('os').getcwd()", "not supported"),
        ("9**9**9", "1000 digits"),
        ("0.1**(10**9)", "1000 digits"),
        ("1e999999999", "1000 digits"),
        ("exp(10**20)", "1000 digits"),
        ("10**900 * 10**900", "1000 digits"),
        ("round(1, 10**9)", "at most 1000"),
        ("-" * 1900 + "1", "nested too deeply"),
        ("1+" * 5000 + "1", "longer than 2000"),
    ],
    ids=lambda value: value[:24],
)
def test_what_cannot_be_evaluated_is_refused_with_the_cause(expression, cause):
    result = calculator.invoke({"type": "tool_call", "id": "1", "args": {"expression": expression}})
    assert result.status == "error"
    assert cause in result.content
