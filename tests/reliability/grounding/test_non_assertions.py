"""Words that claim nothing: questions, offers, suggestions, greetings and abbreviations."""

import pytest

from surefoot.reliability.grounding import check_grounding

SALES = ["Sales were 640 units. 销量为640台。"]


@pytest.mark.parametrize(
    "answer",
    [
        "Shall I compare it with Lisbon, or with 2019?",
        "Sales were 640 units, do you want the top 10 shops?",
        "If you'd like, I can list the 20 best.",
        "I can also look for offers under $500.",
        "Let me know if you need the figures for March 3.",
        'Try searching Bing for "regional sales by quarter".',
        "You could check Bloomberg.",
        "需要我再查一下2019年的数据吗？",
        "如果需要2019年的数据，请告诉我。",
        "建议搜索“各地区季度销量”。",
        "Sales were 640 units, flat QoQ.",
        "Happy Holidays, and enjoy Christmas Eve!",
    ],
)
def test_what_asserts_nothing_needs_no_support(answer: str) -> None:
    assert check_grounding(answer, SALES).ungrounded_claims == []


@pytest.mark.parametrize(
    "answer",
    [
        "Shall I open https://example.com/sales?",
        "Try https://example.com/sales.",
        "Sales were 710 units, do you want more?",
        "Sales were 710 units, right?",
        "Did you know that sales were 710 units?",
        "Shall I refund $54.20?",
        "Shall I cancel order AB-7731?",
        "Try the other shop, which sold 710 units.",
        "Try the other shop: it sold 710 units.",
        "I can confirm that sales were 710 units.",
        "You can find 710 units in stock.",
        "销量为710台，需要更多数据吗？",
        "可以查看 https://example.cn/sales。",
    ],
)
def test_a_link_or_a_fact_beside_a_question_still_counts(answer: str) -> None:
    assert check_grounding(answer, SALES).should_retry
