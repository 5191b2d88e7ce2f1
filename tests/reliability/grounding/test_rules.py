"""The score and the verdict, on answers and evidence of every size and shape."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from surefoot.reliability.grounding import GroundingResult, check_grounding, retry_guidance

STOCK = [f"Shelf {name} holds {100 + n} boxes." for n, name in enumerate("abcdefghijklmnopqrst")]
LONG_ANSWER = "\n".join(STOCK)


@pytest.mark.parametrize("answer", ["", "Done! Anything else?", "好的，已经完成。"])
def test_an_answer_with_nothing_to_check_passes(answer: str) -> None:
    assert check_grounding(answer, []) == GroundingResult(1.0, [], [], False)


def test_the_question_counts_as_evidence() -> None:
    assert check_grounding("Noted: 42 boxes for Ingrid.", [], "Send Ingrid 42 boxes").score == 1.0


@pytest.mark.parametrize("invented", ["The depot holds 9,731 boxes.", "See https://example.com/x."])
def test_one_invented_figure_or_link_sends_a_long_answer_back(invented: str) -> None:
    result = check_grounding(f"{LONG_ANSWER}\n{invented}", STOCK)
    assert result.score > 0.9
    assert result.should_retry
    assert (result.grounded_claims, result.ungrounded_claims) == (STOCK, [invented])


def test_one_invented_name_only_lowers_the_score_of_a_long_answer() -> None:
    answer = f"{LONG_ANSWER}\nAsk for Ingrid."
    result = check_grounding(answer, STOCK)
    assert (result.ungrounded_claims, result.should_retry) == (["Ask for Ingrid."], False)
    assert check_grounding(answer, STOCK, threshold=0.99).should_retry


def test_new_wording_lowers_the_score_but_accuses_no_claim() -> None:
    answer = (
        "Warehouses usually thrive when managers rotate inventory, label pallets clearly, "
        "audit suppliers often and train seasonal workers before demand peaks."
    )
    result = check_grounding(answer, STOCK)
    assert 0.7 < result.score < 1
    assert (result.ungrounded_claims, result.should_retry) == ([], False)


def test_the_oldest_text_of_a_long_thread_still_supports() -> None:
    evidence = ["The gate code is 73915.", *["nothing new " * 80] * 400]
    assert check_grounding("The gate code is 73915.", evidence).score == 1.0


def test_a_very_long_sentence_is_clipped_around_what_is_unsupported() -> None:
    filler = "and so on " * 300
    [claim] = check_grounding(f"{filler}it holds 9731 boxes {filler}", STOCK).ungrounded_claims
    assert "holds 9731 boxes" in claim
    assert len(claim) <= 400


AWKWARD = [" ", "7", "1,", "1.", "7 ", "\ud800", "\\", "a", "a.", "A ", '"', "九", "万", "[", "-"]


@pytest.mark.parametrize("piece", AWKWARD, ids=ascii)
def test_awkward_evidence_neither_hides_nor_supports_a_figure(piece: str) -> None:
    evidence = ["It holds 18 boxes.", piece * 200_000, piece * 5000]
    answer = "It holds 18 boxes. Ask Ingrid for a total of 23 at example.com on May 3."
    result = check_grounding(answer, evidence)
    assert (result.grounded_claims, result.should_retry) == (["It holds 18 boxes."], True)


@pytest.mark.parametrize("piece", AWKWARD, ids=ascii)
def test_an_awkward_answer_is_still_checked(piece: str) -> None:
    result = check_grounding(f"It holds 23 boxes.\n{piece * 20_000}", ["It holds 18 boxes."])
    assert result.ungrounded_claims[0] == "It holds 23 boxes."


FRAGMENTS = (
    *'0123456789 .,:-/%$"\n年月日点万亿十两零半',
    *("e999", "e-999", "00", "2026", "may ", " pm", " days", "total ", "about ", "monday ", "İ"),
    *("one ", "hundred ", "×10^", "百分之", "http://", "v", "#", "\\u", "average ", "tomorrow "),
)
TEXTS = st.lists(st.sampled_from(FRAGMENTS), max_size=30).map("".join)


@settings(derandomize=True, deadline=None, max_examples=300, database=None)
@given(TEXTS, TEXTS, TEXTS)
def test_any_text_gets_a_coherent_verdict(answer: str, evidence: str, question: str) -> None:
    result = check_grounding(answer, [evidence], question)
    assert 0 <= result.score <= 1
    assert all(claim in answer for claim in result.grounded_claims + result.ungrounded_claims)
    assert result.ungrounded_claims or not result.should_retry


def test_guidance_shows_the_draft_and_its_unsupported_claims() -> None:
    draft = "Hello. It holds 23 boxes."
    note = retry_guidance(draft, check_grounding(draft, ["18"]))
    assert draft in note
    assert "- It holds 23 boxes." in note


def test_guidance_stays_short_however_much_was_wrong() -> None:
    result = GroundingResult(0.0, [], ["x" * 5000] * 100, True)
    note = retry_guidance("y" * 100_000, result)
    assert len(note) < 6000
    assert "and 92 more" in note
