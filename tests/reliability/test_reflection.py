import json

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


def test_a_long_cycle_is_noticed_as_soon_as_it_begins_again_in_order():
    assert assess_progress(lettered("abcdefgab")).loop_detected
    assert not assess_progress(lettered("abcdefgeb")).loop_detected
    assert not assess_progress(lettered("abcdefab")).loop_detected


NOTHING = "No results. Try other words."
REWORDED = ["Quillon revenue", "Quillon annual revenue", "Quillon revenue report"]


def searches(queries, result=NOTHING):
    return turn(*(({"query": query}, result) for query in queries))


@pytest.mark.parametrize(
    "queries",
    [
        REWORDED,
        ["cheap blue kettle", "kettle, blue and cheap", "blue kettle"],
        ["Quillon Labs revenue 2025", "Quillon Labs annual sales", "Quillon Labs earnings"],
        ["solar permit", "roof panels", "solar permits"],
        ["星河科技营收", "星河科技去年营收", "星河科技 营收 报告"],
        ["星河科技 营收", "星河科技 年度收入", "星河科技 财报"],
    ],
)
def test_rewording_a_search_that_finds_nothing_is_stuck(queries):
    assessment = assess_progress(searches(queries))
    assert (assessment.progress, assessment.loop_detected) == ("stuck", False)
    assert "rewording" in assessment.guidance
    assert assess_progress(searches(queries[:2])).progress == "on_track"


@pytest.mark.parametrize(
    "result",
    [
        "Sorry, we couldn't find that page.",
        "No matching documents were found.",
        "Found 0 results",
        "[]",
        '{"total": 0, "hits": []}',
        "未找到相关内容",
        "抱歉，没有搜索结果。",
    ],
)
def test_nothing_is_found_in_many_wordings(result):
    assert assess_progress(searches(REWORDED, result)).progress == "stuck"


@pytest.mark.parametrize(
    "result",
    ["Found 10 results", '[{"title": "Page not found"}]', "It grew. No match for it.", "None", ""],
)
def test_rewording_that_brings_something_is_on_track(result):
    assert assess_progress(searches(REWORDED, result)).progress == "on_track"


@pytest.mark.parametrize(
    "queries",
    [
        ["kettle", "harp", "moss", "tides"],
        ["product recalls in Oslo", "product recalls in Rome", "product recalls in Bern"],
        [f"Quillon invoice {n}" for n in range(8, 12)],
        ["2026-05-15", "2026-05-16", "2026-05-05"],
        ["src/app", "src/app/io.py", "src/app/net.py"],
        ["price of pears", "price of plums", "price of figs"],
        ["北京暴雨预警", "南京暴雨预警", "上海暴雨预警"],
    ],
)
def test_finding_nothing_for_many_inputs_is_on_track(queries):
    assert assess_progress(searches(queries)).progress == "on_track"


def test_inputs_from_the_question_or_a_result_are_not_rewordings():
    _, *work = searches(f"Debian advisory {name}" for name in ("flask", "numpy", "pillow"))
    asked = HumanMessage("Any advisories for flask, numpy or pillow?")
    listed = turn(({}, "flask\nnumpy\npillow"))
    assert assess_progress([asked, *work]).progress == "on_track"
    assert assess_progress([*listed, *work]).progress == "on_track"


def test_one_query_for_many_sources_or_accounts_is_on_track():
    sources = (m for tool in "abc" for m in exchange(tool, {"query": "Quillon"}, NOTHING))
    accounts = turn(*(({"query": "Quillon", "account": n}, NOTHING) for n in range(3)))
    assert assess_progress([HumanMessage("q"), *sources]).progress == "on_track"
    assert assess_progress(accounts).progress == "on_track"


def test_one_find_does_not_excuse_rewording_but_moving_on_does():
    first, *others = (({"query": query}, NOTHING) for query in REWORDED)
    assert assess_progress(turn(first, ({"query": "labs"}, "A list."), *others)).in_trouble
    assert not assess_progress(searches([*REWORDED, "harp"])).in_trouble


def test_a_query_that_runs_at_last_and_finds_nothing_is_on_track():
    results = ["Error: no column a", "Error: no column b", "[]"]
    rounds = (({"query": q}, result) for q, result in zip(REWORDED, results, strict=True))
    assert not assess_progress(turn(*rounds)).in_trouble


HITS = ["Quillon opens a plant in Ghent", "Quillon names a new chair", "Ten firms to watch"]
ASKED_AGAIN = [*REWORDED, "how much money does the firm make"]


def ranked(query, n):
    hits = [*HITS[n % 3 :], *HITS[: n % 3]]
    results = [{"title": hit, "score": 0.9 - n / 70 - at / 9} for at, hit in enumerate(hits)]
    return json.dumps({"query": query, "results": results, "took": 11 + n})


@pytest.mark.parametrize(
    "queries", [ASKED_AGAIN, ["星河科技 营收", "星河科技 年度收入", "星河科技 财报", "星河 收入"]]
)
@pytest.mark.parametrize(
    "result",
    [lambda query, n: "\n".join(HITS), lambda query, n: f"Hits for {query}: {HITS}", ranked],
    ids=["equal", "echoed", "reordered"],
)
def test_rewording_a_search_that_keeps_finding_the_same_is_stuck(queries, result):
    rounds = [({"query": query}, result(query, n)) for n, query in enumerate(queries)]
    assert assess_progress(turn(*rounds)).progress == "stuck"
    assert assess_progress(turn(*rounds[:-1])).progress == "on_track"


def test_rewording_that_brings_one_new_hit_each_time_is_on_track():
    rounds = (({"query": q}, f"{HITS} and story {n}") for n, q in enumerate(ASKED_AGAIN))
    assert assess_progress(turn(*rounds)).progress == "on_track"


def test_varying_a_command_to_no_effect_is_stuck():
    commands = ["ls logs", "ls -a logs", "ls -a logs | sort", "ls -R logs | sort | uniq"]
    rounds = (({"command": command, "description": command[::-1]}, "") for command in commands)
    assert assess_progress(turn(*rounds)).progress == "stuck"


CITIES = ["Oslo", "Bergen", "New York", "New Delhi", "San Jose", "San Juan"]


@pytest.mark.parametrize(
    "calls",
    [
        [{"city": f"{city.lower()}, EU"} for city in CITIES],
        [{"query": f"Weather in {city}"} for city in CITIES],
        [{"text": "Dear Ines," + " more" * n} for n in range(6)],
        [{"command": f"touch part{n}.txt"} for n in range(6)],
        [{"sql": f"UPDATE jobs SET done = 1 WHERE id = {n}"} for n in range(1, 7)],
    ],
)
@pytest.mark.parametrize("result", ["", "ok", '{"status": "fine", "sky": "cloudy", "degrees": 12}'])
def test_the_same_result_for_different_things_is_on_track(calls, result):
    assert assess_progress(turn(*((call, result) for call in calls))).progress == "on_track"


def test_only_the_failures_of_a_polling_tool_count():
    def progress(*results):
        tools = [{"name": "f", "metadata": {"polls": True}}]
        return assess_progress(turn(*(({}, result) for result in results)), tools=tools).progress

    assert progress(*["running"] * 7) == "on_track"
    assert progress(*["running", "Error: busy"] * 4) == "on_track"
    assert progress("running", *["Error: gone"] * 3) == "stuck"
