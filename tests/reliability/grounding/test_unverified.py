"""What is merely listed because the rules cannot verify it, and what still goes back."""

import json

import pytest

from surefoot.reliability.grounding import check_grounding

FERRIES = json.dumps(
    {
        "from": "OSL",
        "day": "2026-05-14",
        "balance": 3812,
        "sailings": [
            {"id": f"F{n}", "deck": 61 + 7 * n, "cabin": round(203.15 + 13.37 * n * n, 2)}
            for n in range(24)
        ],
    }
)
ADVICE = """Pack warm layers, sturdy boots, gloves, a scarf, binoculars, snacks, tablets against
nausea, chargers, adapters, passports, tickets, insurance papers, earplugs, pillows, blankets,
novels, puzzles, crayons, cameras, lenses, towels, sandals, sunscreen, umbrellas, bottles, maps,
torches, batteries, plasters, tissues, soap, combs, razors, mirrors, pyjamas, socks, belts, hats,
jackets, wallets, coins, stamps, pencils, diaries, kettles, mugs, spoons, forks, knives, plates,
napkins, lemons, apples, bread, cheese, honey, walnuts, raisins, ginger, mints, cocoa, and tea."""


@pytest.mark.parametrize(
    "answer",
    [
        "It leaves from Oslo (OSL).",
        "Send me your booking code (e.g. BK-00000).",
        "I couldn't find a sailing called F7731.",
        "A deck place is $68, so the total for your party is $272.",
        "The difference of $200.55 will be refunded.",
        "Old fare: $1,930\nNew fare: $1,417\nYou get back: $513",
        "There are 37 cabins with room for a bicycle.",
        "Boarding typically takes 45 minutes.",
        "You arrive on May 15.",
        f"{ADVICE}\nHave breakfast at 7:30, and allow 40 minutes.",
    ],
)
def test_what_may_be_right_is_listed_but_not_sent_back(answer):
    result = check_grounding(answer, [FERRIES])
    assert result.ungrounded_claims
    assert 0.7 <= result.score < 1
    assert not result.should_retry


@pytest.mark.parametrize(
    "answer",
    [
        "Your balance is 4500.",
        "Your remaining balance is $3,751.",
        "A cabin costs $272.",
        f"{ADVICE}\nLaps: 6 × 7 = 40",
        "The difference of $200.56 will be refunded.",
        "Old fare: $1,930\nNew fare: $1,417\nYou get back: $523",
        "There are 950 sailings in total.",
        "Your code is BK-48213.",
        "I couldn't find it, but F7731 has room.",
        "Shall I book item 8538875809?",
        "It leaves on May 15.",
        "It leaves at 7:30.",
        "It leaves from Bergen.",
        f"{ADVICE}\nBreakfast costs $40.",
        f"{ADVICE}\nSee https://example.com/ferries.",
    ],
)
def test_what_only_a_tool_could_know_goes_back_however_many_numbers_there_are(answer):
    assert check_grounding(answer, [FERRIES]).should_retry


@pytest.mark.parametrize(
    ("answer", "evidence"),
    [
        ("It takes 37 hours.", "node_37: it takes 16 hours"),
        ("It takes 55 hours.", "The fee is $55, and it takes 24 hours."),
        ("Total: $53 × 7 = $159", "fare 53, seats 7, paid 159"),
        ("Total: $53/night × 7 = $159", "fare 53, nights 7, paid 159"),
        ("The limit is 7 GB.", "The limit is 5 GB.\n6. Restart the phone.\n7. Call us."),
    ],
)
def test_a_number_that_the_evidence_has_in_another_role_goes_back(answer, evidence):
    assert check_grounding(answer, [evidence]).should_retry


@pytest.mark.parametrize(
    ("answer", "right", "wrong", "evidence"),
    [
        ("It was on {} March.", 4, 3, "[(datetime.date(2022, 3, 4), 12)]"),
        (
            "It was at {} PM on March 4.",
            "3:30",
            "3:04",
            "datetime.datetime(2022, 3, 4, 15, 30, tzinfo=UTC)",
        ),
        ("It opens at {}.", "9:05", "9:50", "datetime.time(9, 5)"),
        ("It was on {} March 2022.", 4, 5, '{"year": 2022, "month": 3, "day": 4}'),
        ("It was on {} March 2022.", 4, 5, '{"created_at": 1646400000}'),
        ("Es el {} de marzo de 2022.", 14, 15, "2022-03-14"),
        ("It opened on March {}, 2001.", 6, 7, "OpenedMarch 6, 2001"),
        ("A week costs {}.", 336, 346, '{"daily_rate": 48}'),
        ("Two weeks cost ${}.", 672, 720, "48 a day, for 2 weeks at most"),
        ("That is ${} a month.", "1,250", "1,350", "15000 per year"),
        ("That is {} hours a week.", 21, 24, "3 hours a day"),
        ("一周{}元。", 336, 384, "每天48元"),
        ("You weigh {} kg.", 71.8, 65.1, "143.6 斤"),
        ("That is {} cm.", 177.8, 175.3, '{"height_in": 70}'),
        ("That is {} cm.", 177.8, 180.3, "5'10\""),
        ("That is 5 ft {} in.", 10, 8, "177.8 cm"),
        ("That is {} kg.", 79.8, 76.9, "12 st 8 lb"),
        ("That is {} liters.", 37.9, 35.2, "10 gallons"),
        ("It takes 2h{}m.", 15, 35, '{"minutes": 135}'),
        ("It is ${}.", "59.90", "59.09", '{"amount_cents": 5990}'),
        ("It is worth ${}T.", 3.17, 3.71, "3170000000000"),
    ],
)
def test_a_value_in_another_form_is_supported_only_if_it_is_right(answer, right, wrong, evidence):
    assert check_grounding(answer.format(right), [evidence]).ungrounded_claims == []
    assert check_grounding(answer.format(wrong), [evidence]).should_retry
