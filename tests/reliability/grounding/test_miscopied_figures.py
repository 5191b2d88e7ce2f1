"""The right digits with the wrong sign, direction, currency or scale of degrees."""

import pytest

from surefoot.reliability.grounding import check_grounding


@pytest.mark.parametrize(
    ("answer", "evidence"),
    [
        ("The fare is €48.", "The fare is $48."),
        ("The fare is 48 dollars.", "The fare is 48 EUR, and the tax is $5."),
        ("The fare is $48.50.", '{"fare": 48.5, "currency": "GBP"}'),
        ("The fare is £48.", '{"fare_usd": 48}'),
        ("It raised €2.3 billion.", "It raised $2.31 billion."),
        ("It is 12°F.", "Now: 12 °C"),
        ("It is 12 degrees Fahrenheit.", '{"temp_c": 12}'),
        ("It is 4°C.", "Q4 began at -4°C."),
        ("Exports fell 7%.", "Exports rose 7%, and imports fell 2%."),
        ("The change in exports was -7%.", "Exports were up 7%, and imports fell 2%."),
        ("票价是48美元。", "票价48元"),
        ("气温是12华氏度。", "气温12℃"),
        ("出口下降了7%。", "出口增长7%，进口下降2%。"),
    ],
)
def test_a_figure_with_another_unit_or_direction_sends_the_answer_back(
    answer: str, evidence: str
) -> None:
    result = check_grounding(answer, [evidence])
    assert (result.ungrounded_claims, result.should_retry) == ([answer], True)


@pytest.mark.parametrize(
    ("answer", "evidence"),
    [
        ("The fare is €48.", '{"fare": 48}'),
        ("The fare is €48.", "The fare is 48 euros, and the hotel is $48."),
        ("The fare is €48.", "The fare is $52 48€"),
        ("The fare is $48.", '[{"fare": 48, "currency": "USD"}, {"fare": 9, "currency": "EUR"}]'),
        ("The fare is €48.", '{"amount": 52, "from_currency": "USD", "to": "EUR", "result": 48}'),
        ("The fare is ¥48.", "票价48元"),
        ("It is 12°C (54°F).", '{"temp_c": 12}'),
        ("It is 5°F, or -15°C.", "5°F"),
        ("The index fell by 0.8.", '{"change": -0.8}'),
        ("You are 0.6 kg lighter.", '{"change": -0.6}'),
        ("比昨天轻了 0.6 公斤。", '{"change": -0.6}'),
        ("Imports fell 7%.", "Exports rose 7%, and imports fell 7%."),
        ("It fell to 7%.", "It rose 7% at first."),
        ("指数下跌0.8。", '{"change": -0.8}'),
    ],
)
def test_a_figure_with_the_same_unit_or_none_is_supported(answer: str, evidence: str) -> None:
    assert check_grounding(answer, [evidence]).ungrounded_claims == []


@pytest.mark.parametrize(
    ("question", "result", "answer", "is_wrong"),
    [
        ("What is 19 * 21?", "399", "It is -399.", True),
        ("What is -19 * 21?", "-399", "It is 399.", True),
        ("19 * 21 等于多少？", "399", "结果是负399。", True),
        ("What is 19 - 36?", "-17", "The difference is 17.", False),
    ],
)
def test_arithmetic_does_not_excuse_a_flipped_sign(
    question: str, result: str, answer: str, *, is_wrong: bool
) -> None:
    assert check_grounding(answer, [result], question).should_retry == is_wrong
