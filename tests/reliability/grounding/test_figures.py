"""Numbers: their notations, honest rounding, and what can be worked out from the evidence."""

import json

import pytest

from surefoot.reliability.grounding import check_grounding

WEATHER = '{"city": "Oslo", "temp_c": 18, "humidity": 41, "wind_kph": 5}'
ORDERS = json.dumps(
    [
        {"item": "lamp", "price": 42.5, "status": "late"},
        {"item": "desk", "price": 310.0, "status": "late"},
        {"item": "chair", "price": 129.25, "status": "sent"},
        {"item": "rug", "price": 77.0, "status": "late"},
    ]
)
HUGE = "12345678901234567890123456789012345678901234567891"


@pytest.mark.parametrize(
    ("answer", "evidence"),
    [
        ("It is currently 18 degrees in Oslo.", WEATHER),
        ("It costs $1,234.50.", '{"price": 1234.5}'),
        ("It costs 1234.56 euros.", "Preis: 1.234,56 €"),
        ("It weighs 3,5 kg.", "3.5"),
        ("There are 1\u202f234\u202f567 of them.", "1234567"),
        ("The second is 340.", "[120,340]"),
        ("The rate is 25%.", '{"rate": 0.25}'),
        ("The rate is 0.25.", "rate: 25%"),
        ("It is \u22125 °C.", '{"temp": -5}'),
        ("It is minus five degrees.", '{"temp": -5}'),
        ("It is 5 degrees below zero.", '{"temp": -5}'),
        ("The change was -3.2%.", "Sales fell 3.2% in the quarter."),
        ("It takes 10-20 minutes.", '{"min": 10, "max": 20}'),
        ("That is 6.02 × 10^23.", "6.02214076e+23"),
        ("That is 6.02×10²³.", "602214076000000000000000"),
        ("That is 1.5e-3.", "0.0015"),
        ("It has 12k stars.", "12040"),
        ("Revenue was $1.2 billion.", "revenue: 1,234,000,000"),
        ("Revenue was $3.4M.", "Revenue reached 3.4 million dollars."),
        ("Revenue was 3.4 million.", '{"revenue_millions": 3.4}'),
        ("The wall is 5m high.", '{"height": 5}'),
        ("There are twenty-three seats.", '{"seats": 23}'),
        ("There are 305 seats.", "It has three hundred and five seats."),
        ("It is 3.14.", "3.14159"),
        ("It is 18 degrees.", "18.4"),
        ("About 1,200 people came.", "1234"),
        ("More than 500 people came.", "562"),
        (f"The result is {HUGE}.", HUGE),
        (f"The result is {int(HUGE):,}.", HUGE),
        ("The result is about 1.23e49.", HUGE),
        ("The result is 0.3333.", "0." + "3" * 49),
        ("It is rated 4.7/5.", '{"rating": 4.7}'),
        ("Oslo 1 - Bergen 2", "Oslo 1, Bergen 2"),
        ("气温是１８度。", '{"temp": 18}'),
        ("气温是十八度。", '{"temp": 18}'),
        ("气温零下5度。", '{"temp": -5}'),
        ("人口约2154万。", "21540000"),
        ("营收为1.2亿元。", "营收 120,000,000 元"),
        ("营收为1亿2000万元。", "120000000"),
        ("售价两万五。", "25000"),
        ("走了一万零五百步。", "10500"),
        ("有3万多人。", "34000"),
        ("增长了百分之十二点五。", "0.125"),
        ("共有35人。", "到场三十五人"),
        ("温度是23度。", json.dumps({"天气": "温度\n23度"})),
    ],
)
def test_a_figure_is_supported_in_any_notation(answer: str, evidence: str) -> None:
    result = check_grounding(answer, [evidence])
    assert (result.score, result.ungrounded_claims, result.should_retry) == (1.0, [], False)


@pytest.mark.parametrize(
    ("answer", "evidence"),
    [
        ("It is 23 degrees.", WEATHER),
        ("It is 19 degrees.", WEATHER),
        ("It is 3 degrees.", WEATHER),
        ("It is 23 degrees, ask me for more details.", WEATHER),
        ("There is a 44% chance of rain.", WEATHER),
        ("It costs $23.", '{"price": 18, "stock": 5}'),
        ("It has 3 bedrooms, a pool, and a garden.", "bedrooms: 5, pool, garden"),
        ("气温23度，比较舒适，总体不错。", WEATHER),
        ("The humidity is 44%.", WEATHER),
        ("It is twenty-three degrees.", WEATHER),
        ("It is 23 degrees.", '{"temp": 18, "at": "2026-03-23T10:23:23Z"}'),
        ("It is -18 degrees.", WEATHER),
        ("It is 5 degrees.", '{"temp": -5}'),
        ("It is 3.15.", "3.14159"),
        ("**Seats:** 100", '{"seats": 80}'),
        ("It costs $150.", "147"),
        ("It costs $1,235.50.", '{"price": 1234.5, "quantity": 1}'),
        ("It opened in 1900.", "It opened in 1887."),
        ("About 2,000 people came.", "1234"),
        ("More than 600 people came.", "562"),
        ("Revenue was $1.2 billion.", "Revenue was $1.2 million."),
        ("The rate is 2.5%.", '{"rate": 0.25}'),
        ("43.", "42"),
        (f"The result is {HUGE[:-1]}2.", HUGE),
        ("You have 7 orders.", ORDERS),
        ("The total is $568.75.", ORDERS),
        ("气温是23度。", WEATHER),
        ("气温是二十三度。", WEATHER),
        ("营收为1.2万元。", "营收1.2亿元"),
        ("共有五个订单。", ORDERS),
    ],
)
def test_an_invented_figure_sends_the_answer_back(answer: str, evidence: str) -> None:
    result = check_grounding(answer, [evidence])
    assert (result.ungrounded_claims, result.should_retry) == ([answer], True)


@pytest.mark.parametrize(
    ("answer", "evidence"),
    [
        ("The total is $558.75.", ORDERS),
        ("The average price is $139.69.", ORDERS),
        ("The desk costs $267.50 more than the lamp.", ORDERS),
        ("You have 4 orders, and three orders are late.", ORDERS),
        ("For 3 nights it is $360.", '{"nights": 3, "rate": 120}'),
        ("That is $30 per person.", '{"bill": 120, "people": 4}'),
        ("Sales grew 25%.", '{"before": 80, "after": 100}'),
        ("With the 15% discount it is $68.", '{"price": 80, "discount": "15%"}'),
        ("It is 18°C (64°F).", WEATHER),
        ("$20 a meal x 2 meals x 7 days = $280", "meal: 20, meals: 2, days: 7"),
        ("There are 0 matches.", "[]"),
        ("It takes 1.5 hours.", '{"minutes": 90}'),
        ("You owe $97.\nThe room is $85.\nBreakfast is $12.", "room 85, breakfast 12"),
        ("一共558.75元。", ORDERS),
        ("比昨天多了1500步。", '{"昨天": 8000, "今天": 9500}'),
        ("平均每天睡7.5小时。", '[{"sleep": 7}, {"sleep": 8.5}, {"sleep": 7}]'),
    ],
)
def test_simple_arithmetic_on_the_evidence_is_supported(answer: str, evidence: str) -> None:
    assert check_grounding(answer, [evidence]).ungrounded_claims == []


def test_the_question_can_announce_the_arithmetic() -> None:
    assert not check_grounding("It is 51.", [], "What is 17 * 3?").should_retry


def test_a_sum_that_many_numbers_give_by_chance_is_no_support() -> None:
    prices = " ".join(str(100 + 7 * n * n % 311) for n in range(22))
    accepted = [
        total
        for total in range(450, 550)
        if not check_grounding(f"The total is {total}.", [prices]).should_retry
    ]
    assert accepted == []


@pytest.mark.parametrize(
    "answer",
    [
        "1. Open the app.\n2. Sign in.\n3) Done.",
        "### 4. Next\n**5.** Wait.",
        "Step 7: wait for the reply [8].",
        "Here are three ideas:\n- walk\n- swim\n- read",
        "That is the best one, and support is there 24/7.",
        "```python\ntimeout = 30\n```",
        "1、打开应用\n2、登录\n第3步：等待。",
        "万一下雨，千万别去四川，那里十分潮湿，带一些衣服，早一点出发。",
    ],
)
def test_numbering_idioms_and_code_claim_nothing(answer: str) -> None:
    result = check_grounding(answer, ["ok"])
    assert (result.ungrounded_claims, result.should_retry) == ([], False)


@pytest.mark.parametrize("notation", ["{}", "{:,}", "${:,.2f}", "**{:,}** units", "共{:,}元"])
def test_a_figure_is_told_from_its_neighbour_at_every_size(notation: str) -> None:
    for value in (7, 45, 101, 1005, 2026, 17_021, 300_007, 4_050_001, 9_000_000_123):
        answer = f"It is {notation.format(value)}."
        assert not check_grounding(answer, [str(value)]).should_retry, answer
        assert check_grounding(answer, [str(value + 1)]).should_retry, answer


@pytest.mark.parametrize(
    "written",
    ["48,200", "48.200,00", "4.82e4", "48.2k", "forty-eight thousand two hundred", "四万八千二百"],
)
def test_an_old_figure_is_found_however_its_digits_are_written(written: str) -> None:
    evidence = [f"The café sold {written} cups.", *["Nothing new in 17 shops. " * 40] * 30]
    assert not check_grounding("It sold 48200.0 cups.", evidence).should_retry
    assert check_grounding("It sold 48300.0 cups.", evidence).should_retry
