"""Arithmetic that an answer writes out."""

import pytest

from surefoot.reliability.grounding import check_grounding


@pytest.mark.parametrize(
    ("answer", "result"),
    [
        ("That is about 21.1°C: (70 − 32) × 5/9.", "21.1111"),
        ("A week has 604,800 seconds (7 × 24 × 60 × 60).", "604800"),
        ("A week has 10,080 minutes: 7 days * 24 hours * 60 minutes.", "10080"),
        ("It is **10,080**. That is 7 x 24 x 60.", "10080"),
        ("7 x 24 x 60\n\nSo it is 10,080.", "10080"),
        ("It is 2000 × (1 + 4%)^3 = $2,249.73.", "2249.728"),
        ("With A = P(1 + r/n)^(nt), it is $2,249.73.", "2249.728"),
        ("The area is π × 4² ≈ 50.27.", "50.26548"),
        ("The side is √(9 + 16) = 5.", "5"),
        ("It is 16.09 km (1 mile = 1.609 km).", "16.09344"),
        (r"$\frac{5}{16} = 0.3125$, or 31.25\%.", "0.3125"),
        (r"\[ 1{,}200 \times \left(1 + \frac{1}{4}\right) = \boxed{1{,}500} \]", "1500"),
        (r"It is \(6.02 \times 10^{23}\) \text{ atoms}.", "6.022e23"),
        ("你的BMI约为24.7（80 ÷ 1.8²）。", "24.691358"),
        ("一周有7天×24小时×60分钟＝10080分钟。", "10080"),
    ],
)
def test_the_operands_of_a_supported_result_are_supported(answer: str, result: str) -> None:
    assert check_grounding(answer, [result]).ungrounded_claims == []


def test_the_result_of_supported_operands_is_supported() -> None:
    evidence = ["adults: 14, children: 9, fare: 35, voucher: 60"]
    assert not check_grounding("(14 + 9) × 35 - 60 = 745", evidence).should_retry
    assert check_grounding("(14 + 9) × 35 - 60 = 755", evidence).should_retry


@pytest.mark.parametrize(
    "answer",
    [
        "A week has 10,080 minutes (7 × 25 × 60).",
        "A week has 7 × 25 × 60 = 10,500 minutes.",
        "It is 10,080 (7 × 24 × 60), and costs 45.",
        "It is 10,080, or 7 ÷ 0.",
        "It is 10,080, or 9^9^9^9.",
        "It is 10,080 = (((7 + ) 24.",
        "It is 10,080 at speed = 45 m/s.",
        "It is 10,080, so the fee = $45/h.",
        "一周有10080分钟（7×25×60）。",
    ],
)
def test_arithmetic_that_does_not_come_out_supports_nothing(answer: str) -> None:
    assert check_grounding(answer, ["10080"]).should_retry


@pytest.mark.parametrize(
    "bill",
    [
        "Tent: 350 x 4 = 1400\nFood: 121 x 3 x 4 = 1452\nBus: 93 x 2 = 186\nTotal: {}",
        "帐篷：350 × 4 = 1400\n餐费：121 × 3 × 4 = 1452\n车费：93 × 2 = 186\n合计：{}",
        "It is 1400 (tent) + 1452 (food) + 186 (bus) = 3038.\nSo bring {}.",
    ],
)
def test_the_lines_of_a_bill_add_up_to_its_total(bill: str) -> None:
    evidence = [
        "186 km",
        "tent 350, meal 121, bus 93",
        "1400",
        "4 nights, 3 meals, 2 rides",
        "1452",
    ]
    assert not check_grounding(bill.format(3038), evidence).should_retry
    assert check_grounding(bill.format(3738), evidence).should_retry


@pytest.mark.parametrize(
    "answer", ["Without the $310.15 one, ${} remains.", "退掉310.15元，还剩{}元。"]
)
def test_a_part_may_be_taken_from_the_total_of_a_column(answer: str) -> None:
    prices = (41.2, 310.15, 77.03, 128.4, 19.99)
    order = str([{"price": price} for price in prices])
    assert not check_grounding(answer.format(266.62), [order]).should_retry
    assert check_grounding(answer.format(268.62), [order]).should_retry
