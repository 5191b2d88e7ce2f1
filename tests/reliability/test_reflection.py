import pytest
from langchain_core.messages import AIMessage, HumanMessage, convert_to_openai_messages

from surefoot import ReflectionConfig, assess_progress
from tests.support import exchange


def turn(*rounds):
    """Each round is (arguments, result)."""
    return [HumanMessage("q"), *(m for args, result in rounds for m in exchange("f", args, result))]


def lettered(letters):
    return turn(*(({"q": letter}, f"about {letter}") for letter in letters))


@pytest.mark.parametrize("letters", ["aaa", "abaca", "ababa", "abcabc", "abcdeabc"])
def test_repetition_without_new_results_is_a_loop(letters):
    assessment = assess_progress(lettered(letters))
    assert (assessment.progress, assessment.loop_detected) == ("stuck", True)
    assert assessment.guidance


@pytest.mark.parametrize("letters", ["", "aa", "abab", "abcdefghij", "aaab"])
def test_a_little_repetition_or_one_left_behind_is_not(letters):
    assessment = assess_progress(lettered(letters))
    assert (assessment.progress, assessment.loop_detected, assessment.guidance) == (
        "on_track",
        False,
        None,
    )


def test_polling_and_one_result_for_many_inputs_are_no_loop():
    assert assess_progress(turn(*(({}, f"{n}%") for n in range(9)))).progress == "on_track"
    assert assess_progress(turn(*(({"n": n}, "sent") for n in range(9)))).progress == "on_track"


def test_the_order_of_arguments_does_not_hide_a_repeat():
    one, other = ({"a": 1, "b": 2}, "r"), ({"b": 2, "a": 1}, "r")
    assert assess_progress(turn(one, other, one)).loop_detected


@pytest.mark.parametrize(
    "result", ["Error: no", "ValueError: no", '{"error": "no"}', "错误：没有权限", "Error 503"]
)
def test_failing_calls_with_changing_arguments_are_blocked(result):
    assert assess_progress(turn(*(({"n": n}, result) for n in range(3)))).progress == "blocked"


@pytest.mark.parametrize(
    "result", ["Error handling in Go", "Errors found: 0", '{"error": null, "rows": 1}']
)
def test_a_result_that_mentions_errors_has_not_failed(result):
    assert assess_progress(turn(*(({"n": n}, result) for n in range(3)))).progress == "on_track"


def test_only_the_current_turn_counts_and_an_answer_completes_it():
    assert not assess_progress([*lettered("aa"), *lettered("a")]).loop_detected
    assert assess_progress([*lettered("aa"), AIMessage("Done.")]).progress == "completed"


def test_the_threshold_is_configurable_and_dicts_are_read():
    messages = convert_to_openai_messages(lettered("aa"))
    assert assess_progress(messages, ReflectionConfig(detect_loops_after=2)).loop_detected
