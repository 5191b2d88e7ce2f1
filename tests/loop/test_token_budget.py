"""The token budget, as the provider sees it."""

from itertools import pairwise

import pytest
from langchain_core.messages import HumanMessage, RemoveMessage
from langgraph.graph.message import REMOVE_ALL_MESSAGES

from surefoot import ModelRequestError, TokenBudgetConfig
from surefoot.testing import Call, HttpError, Reply
from tests.support import agent, answer, last, page, results, size_of, text_of

pytestmark = pytest.mark.usefixtures("either_loop")

PROMPT = "You read books."


def budget(**fields):
    return TokenBudgetConfig(**{"max_tokens": 2000, "reserve_for_output": 0, **fields})


def is_summary(request):
    return "running summary" in request["messages"][0]["content"]


def reader(request):
    """A model that reads one page for each question, and summarizes when it is asked to."""
    if is_summary(request):
        return "SUMMARY OF EARLIER PAGES"
    message = last(request)
    return (
        Call("page", {"number": int(message["content"][5:])})
        if message["role"] == "user"
        else "Read."
    )


def read_pages(thread, numbers):
    return [thread.say(f"Read {number}") for number in numbers][-1]


@pytest.mark.parametrize("strategy", ["trim_oldest", "trim_middle", "summarize"])
def test_a_long_thread_stays_in_budget_and_is_cut_rarely(provider, open_thread, strategy):
    provider.otherwise = reader
    thread = open_thread(agent([page], prompt=PROMPT, token_budget=budget(strategy=strategy)))

    state = read_pages(thread, range(25))

    assert max(map(size_of, provider.requests)) <= 2000
    requests = [r["messages"] for r in provider.requests if not is_summary(r)]
    cuts = sum(later[: len(earlier)] != earlier for earlier, later in pairwise(requests))
    assert 2 <= cuts == len(thread.events_of("trim")) <= 7
    assert requests[-1][0]["content"] == PROMPT
    assert ({"role": "user", "content": "Read 0"} in requests[-1]) == (strategy == "trim_middle")
    assert ("SUMMARY OF" in str(requests[-1])) == (strategy == "summarize")
    assert len(state["messages"]) == 100
    assert "SUMMARY OF" not in thread.on_screen


def test_the_question_stays_however_long_the_turn(provider, open_thread):
    provider.add(
        *(Reply(calls=[Call("page", {"number": n})], reasoning="hmm " * 100) for n in range(20)),
        "Read.",
    )

    open_thread(agent([page], token_budget=budget())).say("Read it all.")

    assert all(r["messages"][0]["content"] == "Read it all." for r in provider.requests)
    assert "page 19" in last(provider.requests[-1])["content"]
    assert max(map(size_of, provider.requests)) <= 2000


def test_many_large_results_of_one_reply_share_the_budget(provider, open_thread):
    provider.add(
        Reply(calls=[Call("page", {"number": n, "words": 3000}) for n in range(8)]), "Read."
    )

    state = open_thread(agent([page], token_budget=budget())).say("Read.")

    sent = [m["content"] for m in provider.requests[1]["messages"] if m["role"] == "tool"]
    assert [text[:6] for text in sent] == [f"page {n}" for n in range(8)]
    assert all("clipped" in text for text in sent)
    assert 1400 < size_of(provider.requests[1]) <= 2000
    assert all(len(result.content) > 15_000 for result in results(state))


def test_a_failed_summary_loses_nothing(provider, open_thread):
    provider.otherwise = lambda request: HttpError(503) if is_summary(request) else reader(request)
    thread = open_thread(agent([page], token_budget=budget(strategy="summarize")))
    state = read_pages(thread, range(12))
    assert (answer(state), state["errors"][0]["source"]) == ("Read.", "summary")

    provider.otherwise, provider.requests = reader, []
    state = read_pages(thread, [12])

    seen = "\n".join(map(text_of, provider.requests))
    assert all(f"page {number}:" in seen for number in range(13))
    assert state["usage"]["model_calls"] == len(provider.requests) > 2


def test_a_summary_is_written_by_its_own_model(provider, open_thread):
    provider.otherwise = reader
    config = budget(strategy="summarize", model="deepseek:deepseek-v4-pro")

    read_pages(open_thread(agent([page], token_budget=config)), range(10))

    models = {(is_summary(r), r["model"], "tools" in r) for r in provider.requests}
    assert models == {(True, "deepseek-v4-pro", False), (False, "deepseek-flash", True)}


def test_clearing_the_thread_clears_its_summary(provider, open_thread):
    provider.otherwise = reader
    thread = open_thread(agent([page], token_budget=budget(strategy="summarize")))
    read_pages(thread, range(10))

    thread.send({"messages": [RemoveMessage(id=REMOVE_ALL_MESSAGES), ("user", "Read 1")]})

    assert "SUMMARY" not in text_of(provider.requests[-1])


@pytest.mark.parametrize("change", ["removed", "edited"])
def test_a_summary_forgets_a_message_that_is_changed_later(provider, open_thread, change):
    def model(request):
        if not is_summary(request):
            return reader(request)
        return "SUMMARY, with Read 4711" if "4711" in text_of(request) else "SUMMARY"

    provider.otherwise = model
    thread = open_thread(agent([page], token_budget=budget(strategy="summarize")))
    secret = read_pages(thread, [0, 4711, *range(10)])["messages"][4:8]
    assert "4711" in text_of(provider.requests[-1])
    changed = [
        RemoveMessage(m.id) if change == "removed" else HumanMessage("Hm.", id=m.id) for m in secret
    ]
    provider.requests.clear()

    thread.send({"messages": [*changed, ("user", "Read 1")]})

    assert not any("4711" in text_of(request) for request in provider.requests)
    assert "SUMMARY" in text_of(provider.requests[-1])


def test_a_raised_budget_brings_old_messages_back(provider, open_thread):
    provider.otherwise = reader
    thread = open_thread(agent([page], token_budget=budget()))
    read_pages(thread, range(10))

    thread.graph = agent([page], token_budget=50_000, checkpointer=thread.graph.checkpointer)
    read_pages(thread, [10])

    assert "page 0:" in text_of(provider.requests[-1])


@pytest.mark.parametrize("error_handling", [True, None])
def test_overflow_at_the_provider_shrinks_the_request(provider, open_thread, error_handling):
    provider.context_limit, provider.otherwise = 1000, reader
    history = [("user", "word " * 300), ("assistant", "word " * 300)] * 20
    thread = open_thread(agent([page], token_budget=100_000, error_handling=error_handling))

    state = thread.send({"messages": [*history, ("user", "Read 1")]})

    assert (answer(state), len(state["messages"])) == ("Read.", 44)
    assert 1 <= len(provider.rejections) <= 5
    assert answer(thread.say("Read 2")) == "Read."


def test_a_question_too_long_for_the_provider_is_named_and_the_thread_goes_on(
    provider, open_thread
):
    provider.context_limit, provider.otherwise = 1000, reader
    thread = open_thread(agent([page], token_budget=100_000))

    with pytest.raises(ModelRequestError, match=r"maximum context length.*token_budget"):
        thread.say("word " * 3000)

    assert answer(thread.say("Read 1")) == "Read."


def test_a_question_over_the_budget_gets_both_sizes_and_the_thread_goes_on(provider, open_thread):
    provider.otherwise = reader
    thread = open_thread(agent([page], token_budget=budget()))

    with pytest.raises(ValueError, match=r"question takes 5004 tokens.*allows 2000"):
        thread.say("abc " * 5000)

    assert provider.requests == []
    assert answer(thread.say("Read 1")) == "Read."
    assert max(map(size_of, provider.requests)) <= 2000


def test_the_system_prompt_can_be_kept_outside_the_budget(provider, open_thread):
    long_prompt = "rule " * 3000
    with pytest.raises(ValueError, match="with the system prompt"):
        open_thread(agent(prompt=long_prompt, token_budget=budget())).say("Hi")

    provider.add("Hello.")
    open_thread(agent(prompt=long_prompt, token_budget=budget(count_system=False))).say("Hi")
    assert provider.requests[0]["messages"][0]["content"] == long_prompt


def test_an_unpreserved_system_prompt_goes_with_the_first_cut(provider, open_thread):
    provider.otherwise = reader

    read_pages(
        open_thread(agent([page], prompt=PROMPT, token_budget=budget(preserve_system=False))),
        range(10),
    )

    assert PROMPT in text_of(provider.requests[0])
    assert PROMPT not in text_of(provider.requests[-1])


def test_a_round_too_large_to_show_says_that_its_calls_have_run(provider, open_thread):
    provider.add(Reply(calls=[Call("page", {"number": n}) for n in range(40)]), "Read.")

    open_thread(agent([page], token_budget=budget())).say("Read.")

    reply = provider.requests[1]["messages"][1]
    assert f"[{40 - len(reply['tool_calls'])} more calls" in reply["content"]
    assert 1500 < size_of(provider.requests[1]) <= 2000


def test_a_client_s_oversized_system_message_is_clipped(provider, open_thread):
    provider.add("Hello.")
    thread = open_thread(agent(prompt=PROMPT, token_budget=budget()))
    thread.send({"messages": [("system", "rule " * 5000), ("user", "Hi")]})
    assert size_of(provider.requests[0]) <= 2000


def test_error_handling_alone_recovers_from_overflow(provider, open_thread):
    provider.context_limit = 1000
    provider.add(Call("page", {"number": 1, "words": 3000}), "Read.", "Hello.")
    thread = open_thread(agent([page], token_budget=None))
    assert [answer(thread.say(text)) for text in ("Read.", "Hi")] == ["Read.", "Hello."]


def test_a_summary_that_moderation_refuses_is_withheld(provider, open_thread):
    provider.banned, provider.otherwise = ["SUMMARY OF"], reader
    thread = open_thread(agent([page], token_budget=budget(strategy="summarize")))
    assert answer(read_pages(thread, range(15))) == "Read."
    assert len(provider.rejections) <= 2 * len(thread.events_of("trim"))
