"""Links, addresses, codes, names and quotations."""

import json

import pytest

from surefoot.reliability.grounding import check_grounding

PAGE = json.dumps(
    {
        "url": "https://www.example.com/docs/setup-2?lang=en",
        "wiki": "https://en.example.org/wiki/Heron_(bird)",
        "contact": "ana.silva@example.com",
        "order": "ORD-48213",
        "booking": "K7QX2M",
        "card": "card_9917342",
        "phone": "(555) 010-4477",
        "version": "3.11.2",
        "text": "Ana Silva runs Brightwater in Zürich. She said: we will double the fleet soon.",
    }
)
NEWS = "星河科技的负责人是王芳。她表示：明年将推出新产品。详见 https://example.cn/news/7。"


@pytest.mark.parametrize(
    ("answer", "evidence"),
    [
        ("See https://www.example.com/docs/setup-2?lang=en.", PAGE),
        ("See [the guide](https://example.com/docs/setup-2/).", PAGE),
        ("See <https://example.com/docs/setup-2#install>, or example.com.", PAGE),
        ("See [this](https://en.example.org/wiki/Heron_(bird)).", PAGE),
        ("See https://example.com/a/b.", r'{"url": "https:\/\/example.com\/a\/b"}'),
        ("Write to **Ana.Silva@example.com**.", PAGE),
        ("Your order is ORD-48213, or #48213.", PAGE),
        ("Your booking is K7QX2M, on the card ending in 7342.", PAGE),
        ("Call 555-010-4477 about v3.11.2.", PAGE),
        ("It is run by Ana Silva, of Zurich.", PAGE),
        ('She said "we will double the fleet."', PAGE),
        ('I have sent her the message "Good luck with your launch".', PAGE),
        ("## Company Profile\n**Managing Director:** Ana Silva", PAGE),
        ("详见https://example.cn/news/7，谢谢。", NEWS),
        ("详见https://example.cn/news/7了解详情。", NEWS),
        ("见 https://example.cn/wiki/苍鹭", "https://example.cn/wiki/%E8%8B%8D%E9%B9%AD"),
        ("负责人是王芳，她说“明年将推出新产品”。", NEWS),
        ("负责人是王芳。", json.dumps({"text": NEWS})),
        ("It is run by Wang Fang.", NEWS),
        ("负责人王芳表示，明年将推出新产品。", NEWS),
        ("负责人王芳还表示，明年将推出新产品。", NEWS),
        ("负责人周一表示，明年将推出新产品。", NEWS),
        ("负责人曾表示，明年将推出新产品。", NEWS),
        ("她说“我们将把船队扩大”。", PAGE),
    ],
)
def test_a_reference_from_the_evidence_is_supported(answer: str, evidence: str) -> None:
    result = check_grounding(answer, [evidence])
    assert (result.ungrounded_claims, result.should_retry) == ([], False)


@pytest.mark.parametrize(
    ("answer", "evidence"),
    [
        ("See https://example.com/docs/install.", PAGE),
        ("See https://example.com/docs/setup.", PAGE),
        ("See https://example.com/docs.", PAGE),
        ("See [the guide](https://ample.com/docs/setup-2).", PAGE),
        ("See example.net.", PAGE),
        ("Write to silva@example.com.", PAGE),
        ("Your order is ORD-48214.", PAGE),
        ("Your order is ORD-4821.", PAGE),
        ("Your order is INV-48213.", PAGE),
        ("Your booking is K7QX3M.", PAGE),
        ("Call 555-010-4478.", PAGE),
        ("It is version 3.11.3.", PAGE),
        ("It is run by Ana Ferreira.", PAGE),
        ("Marta Silva is in charge.", PAGE),
        ("It is run by Christine.", "It is run by Christopher."),
        ("The capital is Lisbon.", '{"name": "北京", "note": "the capital and largest city"}'),
        ('She said "profits have never been higher."', PAGE),
        ("详见https://example.cn/news/8。", NEWS),
        ("负责人是李强。", NEWS),
        ("总经理陈志远表示，明年将推出新产品。", NEWS),
        ("发言人赵敏说，明年将推出新产品。", NEWS),
        ("她毕业于南山大学。", NEWS),
        ("她说“我们已经是行业冠军”。", NEWS),
    ],
)
def test_an_invented_reference_sends_a_short_answer_back(answer: str, evidence: str) -> None:
    result = check_grounding(answer, [evidence])
    assert (result.ungrounded_claims, result.should_retry) == ([answer], True)
