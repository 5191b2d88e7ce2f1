"""The unit table, and the agreement that it gives between the report keeper and grounding."""

from collections import Counter
from decimal import Decimal
from itertools import permutations
from pathlib import Path

import pytest

from scripts import unit_sizes
from surefoot.quantities import sizes
from surefoot.quantities.numbers import plain
from surefoot.quantities.units import UNITS
from surefoot.reliability.grounding import check_grounding
from surefoot.report_keeper.records.units import METRIC_UNITS
from surefoot.report_keeper.records.values import read_value

KEEPER_PAIRS = [
    pytest.param(source, target, id=f"{source.name}-{target.name}")
    for source, target in permutations(dict.fromkeys(METRIC_UNITS.values()), 2)
    if source.dimension == target.dimension
]


def is_sent_back(answer, *evidence, question=""):
    return check_grounding(answer, list(evidence), question).should_retry


def keepers_conversion(written, target):
    return read_value(f"amount_{target.symbol}", written).value


def test_the_sizes_are_those_that_pint_gives():
    assert Path(sizes.__file__).read_text(encoding="utf-8") == unit_sizes.module_text()


def test_no_spelling_belongs_to_two_units():
    counts = Counter(spelling for unit in UNITS.values() for spelling in unit.prose_spellings)
    assert [spelling for spelling, count in counts.items() if count > 1] == []


@pytest.mark.parametrize("amount", ["143.6", "70", "1", "0.25", "8200"])
@pytest.mark.parametrize(("source", "target"), KEEPER_PAIRS)
def test_grounding_accepts_the_keepers_conversion_and_sends_back_a_wrong_one(
    source, target, amount
):
    right = keepers_conversion(f"{amount} {source.symbol}", target)
    said = [f"It was {amount} {spelling}." for spelling in source.spellings]
    stored = f'{{"amount_{source.symbol}": {amount}}}'
    for evidence in (*said, stored, f"今天{amount}{source.symbol}"):
        assert not is_sent_back(f"That is {plain(right)} {target.symbol}.", evidence), evidence
        for wrong in (right * Decimal("1.37"), right * 7):
            assert is_sent_back(f"That is {plain(wrong)} {target.symbol}.", evidence), evidence
    for spelling in target.spellings:
        for answer in (f"That is {plain(right)} {spelling}.", f"也就是{plain(right)}{spelling}。"):
            assert not is_sent_back(answer, question=said[0]), answer


@pytest.mark.parametrize(("source", "target"), KEEPER_PAIRS)
def test_a_conversion_with_the_factor_of_another_unit_is_sent_back(source, target):
    others = {unit for unit in METRIC_UNITS.values() if unit.dimension == source.dimension}
    for other in others - {source, target}:
        wrong = keepers_conversion(f"143.6 {other.symbol}", target)
        assert is_sent_back(f"That is {plain(wrong)} {target.symbol}.", f"143.6 {source.symbol}")


@pytest.mark.parametrize(
    ("evidence", "answer", "is_right"),
    [
        ("体重143.6斤", "已记录 71.8 kg。", True),
        ("I am 70 in tall.", "That is 177.8 cm.", True),
        ("I am 177.8 cm tall.", "That is 70 in.", True),
        ("I am 177.8 cm tall.", "There are 70 in total.", False),
        ('{"weight": 154}', "That is 69.9 kg.", True),
        ('{"weight": 154}', "That is 77 kg.", False),
        ('{"weight": 154, "unit": "斤"}', "That is 77 kg.", True),
        ("It is 154 km away.", "That is 69.9 kg.", False),
        ("It is -40 °F.", "That is 233.15 kelvin.", True),
        ("It is 零下12摄氏度.", "That is 10.4 °F.", True),
        ("It was built in 1990-05-01.", "It dates from the 1990s.", True),
    ],
)
def test_a_number_converts_from_the_unit_that_it_is_written_in(evidence, answer, is_right):
    assert is_sent_back(answer, evidence) != is_right


def test_a_unit_that_only_grounding_reads_is_no_ending_of_a_metric():
    assert all(word not in METRIC_UNITS for word in ("in", "day", "week", "ft", "mg", "mph"))
