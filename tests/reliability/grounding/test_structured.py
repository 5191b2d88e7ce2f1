"""Grounding the fields of a structured response."""

from datetime import UTC, date, datetime
from enum import IntEnum
from typing import Literal

import pytest
from pydantic import BaseModel

from surefoot.reliability.grounding import check_structured

INVOICE = ["Invoice INV-2041 of 4 March 2026: lamp 59.90, bulb 4.25. The parcel weighs 1500 g."]


class Tier(IntEnum):
    GOLD = 30


class Invoice(BaseModel):
    amount: float
    issued: date = date(2026, 3, 4)
    tier: Tier
    version: Literal[17]
    pages: int = 12


def test_a_model_is_sent_back_for_its_invented_field_alone():
    assert not check_structured(Invoice(amount=59.9, tier=30, version=17), INVOICE).should_retry
    result = check_structured(Invoice(amount=7777, tier=30, version=17), INVOICE)
    assert (result.ungrounded_claims, result.should_retry) == (["amount: 7777.0"], True)


@pytest.mark.parametrize(
    "value",
    [
        {"rating": 4, "count": 1, "discount": 0},
        {"paid": True, "note": None, "status": "NEEDS_REVIEW", "confidence": 0.85},
        {"summary": "A Routine Purchase from Somewhere Nice", "address_line2": "unknown"},
        {"totalAmount": 64.15, "weight_kg": 1.5, "issued": datetime(2026, 3, 4, tzinfo=UTC)},
        {"count": 2, "lines": [{"price": "59.90"}, {"price": 4.25}], "id": "INV-2041"},
    ],
)
def test_choices_opinions_wording_and_known_values_pass(value):
    result = check_structured(value, INVOICE)
    assert (result.score, result.should_retry) == (1.0, False)


@pytest.mark.parametrize(
    "value",
    [
        {"lines": [{"price": 59.9}, {"price": 4.75}]},
        {"amount": 60.0},
        {"lamp": 0},
        {"quantity": 7},
        {"id": "INV-2042"},
        {"issued": date(2026, 3, 5)},
        {"summary": "Pay at https://example.com/pay."},
        {"score": 7777},
    ],
)
def test_an_invented_value_is_sent_back_wherever_it_is(value):
    assert check_structured(value, INVOICE).should_retry
