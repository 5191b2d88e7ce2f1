"""Members that are compiled graphs, or assistants on a second, real server."""

import asyncio
import socket
import time
from copy import deepcopy
from dataclasses import dataclass

import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import (
    ModelCallLimitMiddleware,
    ModelRetryMiddleware,
    ToolCallLimitMiddleware,
)
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.func import entrypoint
from langgraph.graph import MessagesState, StateGraph
from langgraph.pregel.remote import RemoteGraph
from langgraph.types import Command, interrupt
from langgraph_sdk import get_client, get_sync_client

from surefoot import Agent, AgentInterrupted, OutsideAgent, create_react_agent, load_chat_model
from surefoot.environment import read_environment
from surefoot.supervisor.outside.registry import check_graph
from surefoot.supervisor.settings import Settings
from surefoot.testing import Call, DevServer, HttpError, Reply, ScriptedProvider
from surefoot.testing.dev_server import free_port
from tests.supervisor import outside_graphs as graphs
from tests.supervisor.support import SUM, consult, transfer
from tests.support import answer, last, results, text_of

KEY = "key-of-the-other-deployment"
MODEL = "deepseek:deepseek-flash"
ROME = Call("book_flight", {"city": "Rome"})


@pytest.fixture(scope="module")
def their_model():
    with ScriptedProvider() as provider:
        yield provider


@pytest.fixture(scope="module")
def server(their_model):
    served = {name: f"{graphs.__file__}:{name}" for name in graphs.SERVED}
    served["ours"] = "surefoot.react_reliable.graph:graph"
    env = {**their_model.env, "SUREFOOT_API_KEYS": f"team:{KEY}"}
    env["SUREFOOT_APPROVE_TOOLS"] = "calculator"
    auth = {"path": "surefoot.auth:auth", "disable_studio_auth": True}
    with DevServer(env, graphs=served, config={"auth": auth}) as server:
        yield server


@pytest.fixture
def api(server):
    with get_sync_client(url=server.url, api_key=KEY) as client:
        yield client


@pytest.fixture
def remote(server, monkeypatch):
    names = [*graphs.SERVED, "ours", "missing"]
    places = [f"{name}={server.url}/assistants/{name}" for name in names]
    places.append(f"down=http://127.0.0.1:{free_port()}/assistants/agent")
    monkeypatch.setenv("SUREFOOT_AGENTS", ",".join(places))
    for name in names:
        monkeypatch.setenv(f"SUREFOOT_AGENT_{name.upper()}_API_KEY", KEY)


@pytest.fixture
def local(monkeypatch):
    places = [f"{name}={graphs.__name__}:{name}" for name in (*graphs.SERVED, "unfit", "missing")]
    places.append("ours=surefoot.react_reliable.graph:graph")
    monkeypatch.setenv("SUREFOOT_AGENTS", ",".join(places))


@pytest.fixture(params=["local", "remote"])
def either(request):
    request.getfixturevalue(request.param)
    return request.param


def members(*names, **more):
    return [{"name": name, "description": "Helps.", "graph": name, **more} for name in names]


def eventually(condition):
    for _ in range(300):
        if condition():
            return True
        time.sleep(0.1)
    return False


def test_a_member_is_consulted_in_a_clean_context(either, provider, team):
    provider.add(consult("echo", "One."), consult("echo", "Two."), "Combined.")
    thread = team(agents=members("echo"))

    state = thread.say("A private question.")

    assert [r.content for r in results(state)] == [
        "echo answered: Turn 1: One.",
        "echo answered: Turn 1: Two.",
    ]
    assert (answer(state), state["stop_reason"], state["errors"]) == ("Combined.", "completed", [])
    assert thread.on_screen == ("Combined." if thread.streamed else "")


def test_a_mention_an_intent_and_a_transfer_continue_one_conversation(either, provider, team):
    provider.add("Hello from the lead.", transfer("echo", ""))
    thread = team(agents=members("echo", intents=["again"]))

    first = thread.say("@Echo: one")
    thread.say("A private aside.")
    thread.say("Again!")
    third = thread.say("three")

    assert (answer(first), first["messages"][-1].name) == ("Turn 1: one", "echo")
    assert (first["stop_reason"], first["usage"]["model_calls"]) == ("completed", 0)
    # Only a deployment keeps the rest of its state.
    assert answer(third) == f"Turn {3 if either == 'remote' else 1}: one / Again! / three"
    assert (third["active_agent"], len(provider.requests)) == ("supervisor", 2)
    assert text_of(provider.requests[0]).count("Turn 1: one") == 1
    assert [event["via"] for event in thread.events_of("handoff")][:2] == ["mention", "return"]
    if thread.streamed:
        assert thread.on_screen.count("one / Again! / three") == 1


def test_threads_and_branches_never_share_a_remote_conversation(remote, provider, team):
    thread, other = team(agents=members("echo")), team(agents=members("echo"))
    history = thread.say("@echo mine")["messages"]
    fork = thread.graph.get_state(thread.config).config["configurable"]
    thread.say("@echo abandoned")

    branch = thread.say("@echo edited", configurable=fork)
    copied = other.send({"messages": [*history, {"role": "user", "content": "@echo theirs"}]})

    assert answer(branch) == "Turn 1: mine / edited"
    assert answer(copied) == "Turn 1: mine / theirs"


def test_nothing_of_the_caller_s_reaches_the_other_deployment(remote, provider, team, monkeypatch):
    monkeypatch.setenv("LANGSMITH_API_KEY", "our-own-langsmith-key")
    provider.add(consult("spy", "Look."), "Seen.")
    thread = team(agents=members("spy"), system_prompt="Our prompt.", tenant="our-tenant")

    state = thread.say("Our question.", configurable={"token": "our-token"})

    seen = results(state)[0].content
    assert "Look." in seen
    ours = ["our-", "Our ", "on_behalf", "surefoot_", thread.config["configurable"]["thread_id"]]
    assert [word for word in (*ours, KEY) if word in seen] == []


def test_a_local_graph_gets_the_assistant_s_own_values_but_no_settings(local, provider, team):
    thread = team(agents=members("spy"), system_prompt="Our prompt.", tenant="acme")

    seen = answer(thread.say("@spy Look.", configurable={"max_steps": 7}))

    assert ('{"tenant": "acme"}' in seen, "Our prompt" in seen, "max_steps" in seen) == (
        True,
        False,
        False,
    )


@pytest.mark.parametrize("way", ["consult", "mention"])
def test_interrupts_pass_through_one_after_another(either, provider, team, tmp_path, way):
    log, thread = tmp_path / "log", team(agents=members("asks"))
    if way == "consult":
        provider.add(consult("asks", f"Book. {log}"), "I have booked Rome for Friday.")

    thread.say("Book a trip." if way == "consult" else f"@asks Book. {log}")
    assert [pause.value for pause in thread.pauses] == [{"question": "Which day?"}]
    thread.send(Command(resume="Friday"))
    assert [pause.value for pause in thread.pauses] == [{"question": "Where, on Friday?"}]
    state = thread.send(Command(resume="Rome"))

    assert (answer(state), state["stop_reason"]) == ("I have booked Rome for Friday.", "completed")
    assert log.read_text() == "prepared\n"


def test_parallel_interrupts_are_answered_by_id_in_any_order(either, provider, team, tmp_path):
    log = tmp_path / "log"
    provider.add(Reply(calls=[consult("both"), consult("asks", f"Go. {log}")]), "Combined.")
    thread = team(agents=members("both", "asks"))

    def reply(question, value):
        (waiting,) = {pause.id for pause in thread.pauses if question in str(pause.value)}
        return thread.send(Command(resume={waiting: value}))

    thread.say("Go.")
    assert len(thread.pauses) == 3
    reply("Right?", "R")
    reply("Which day?", "Monday")
    reply("Left?", "L")
    state = reply("Where", "Oslo")

    assert [r.content for r in results(state)] == [
        "both answered: left=L right=R",
        "asks answered: I have booked Oslo for Monday.",
    ]
    assert log.read_text() == "prepared\n"


@pytest.mark.parametrize("where", ["local", "remote"])
def test_a_pause_outlives_a_restart(server, provider, tmp_path, where):
    def after_restart(prompt):
        member = RemoteGraph("asks", url=server.url, api_key=KEY)
        with SqliteSaver.from_conn_string(str(tmp_path / "threads.db")) as memory:
            agents = [graphs.asks if where == "local" else member]
            lead = Agent("lead", "Leads.", MODEL, agents=agents, memory=memory)
            lead.state.set_thread_id("trip")
            return lead.invoke(prompt)

    with pytest.raises(AgentInterrupted, match="Which day"):
        after_restart(f"@asks Book. {tmp_path / 'log'}")
    with pytest.raises(AgentInterrupted, match="Where, on Friday"):
        after_restart(Command(resume="Friday"))

    assert after_restart(Command(resume="Rome")) == "I have booked Rome for Friday."
    assert (tmp_path / "log").read_text() == "prepared\n"


def test_a_run_that_began_before_a_crash_is_joined(remote, provider, team, monkeypatch):
    class Crash(BaseException):
        pass

    def crash(*_):
        raise Crash

    thread = team(agents=members("echo"))
    with monkeypatch.context() as patch, pytest.raises(Crash):  # noqa: PT012
        patch.setattr("surefoot.supervisor.outside.remote._after", crash)
        thread.say("@echo once")

    assert answer(thread.send(None)) == "Turn 1: once"


def test_a_copy_of_a_pause_does_not_get_a_later_turn_s_answer(remote, provider, team, tmp_path):
    provider.add("That is over.")
    thread = team(agents=members("asks"))
    thread.say(f"@asks Book. {tmp_path / 'log'}")
    copied = InMemorySaver()
    for part in ("storage", "writes", "blobs"):
        setattr(copied, part, deepcopy(getattr(thread.graph.checkpointer, part)))
    for value in ("Friday", "Rome"):
        thread.send(Command(resume=value))
    thread.say(f"@asks Another. {tmp_path / 'log'}")
    for value in ("Monday", "Oslo"):
        thread.send(Command(resume=value))

    thread.graph = thread.graph.copy({"checkpointer": copied})
    state = thread.send(Command(resume="Sunday"))

    assert (results(state)[0].status, answer(state)) == ("error", "That is over.")


def test_a_sync_caller_can_use_an_async_graph(provider):
    async def node(_):
        return graphs.saying(f"You said {interrupt('Well?')}.")

    lead = Agent("lead", "Leads.", MODEL, agents=[graphs.chain(node, name="later")])

    with pytest.raises(AgentInterrupted):
        lead.invoke("@later Go.")
    assert lead.invoke(Command(resume="yes")) == "You said yes."


def test_a_key_that_the_other_side_quotes_is_hidden(server, provider):
    lead = Agent("lead", "Leads.", MODEL, agents=[RemoteGraph("echo", url=server.url, api_key=KEY)])

    assert lead.invoke(f"@echo {KEY}") == "Turn 1: [redacted]"


def test_approving_consult_also_guards_a_mention(local, provider, team):
    provider.add("I did not ask.")
    thread = team(agents=members("echo"), approve_tools=["consult"])

    thread.say("@echo one")
    assert answer(thread.decide({"type": "approve"})) == "Turn 1: one"
    thread.say("@echo two")
    assert answer(thread.decide({"type": "reject"})) == "I did not ask."


def test_an_approval_of_ours_passes_through_with_its_receipt_and_usage(
    remote, their_model, provider, team
):
    their_model.add(SUM, "It is 1234.")
    provider.add(consult("ours", "Add 1200 and 34."), "They say 1234.")
    thread = team(agents=members("ours"))

    thread.say("Add 1200 and 34.")
    thread.decide({"type": "nonsense"})
    assert thread.pauses[0].value["action_requests"][0]["name"] == "calculator"
    state = thread.decide({"type": "approve"})

    assert results(state)[0].content == "ours answered: It is 1234."
    assert [(a["tool"], a["outcome"]) for a in state["actions"]] == [("calculator", "done")]
    assert (state["usage"]["model_calls"], "cost" in state["usage"]) == (4, True)


def test_a_slow_member_is_stopped_and_not_asked_again(either, provider, team, tmp_path, api):
    log = tmp_path / "log"
    again = consult("slow", f"Book. {log}")
    provider.add(Reply(calls=[again, consult("echo", "Hi.")]), again, "I cannot tell.")

    state = team(agents=[*members("slow", timeout=2.5), *members("echo")]).say("Go.")

    late, found, refused = (result.content for result in results(state))
    assert "no result within 2.5 s" in late
    assert "outcome is unknown" in late
    assert (found, "not run" in refused) == ("echo answered: Turn 1: Hi.", True)
    assert [(a["tool"], a["outcome"]) for a in state["actions"]] == [("consult", "unknown")]
    assert eventually(lambda: not api.threads.search(status="busy"))
    time.sleep(1)  # for a thread that was left asleep
    assert log.read_text() == "started\n"


def test_a_transfer_does_not_repeat_a_task_of_unknown_outcome(local, provider, team):
    provider.add(consult("broken", "Book it."), transfer("broken", ""), "I cannot tell.")
    thread = team(agents=members("broken"), approve_tools=["consult"])

    thread.say("Book my flight.")
    thread.decide({"type": "approve"})
    state = thread.decide({"type": "approve"})

    assert "not run, because broken has had this task" in results(state)[-1].content
    assert [action["outcome"] for action in state["actions"]] == ["unknown", "refused"]


def test_a_member_whose_question_is_left_does_not_keep_the_user(local, provider, team, tmp_path):
    provider.add("All right.")
    thread = team(agents=members("asks", "echo"))
    thread.say(f"@asks Book. {tmp_path / 'log'}")

    assert answer(thread.say(f"Never mind. {tmp_path / 'log'}")) == "All right."
    assert answer(thread.send({"messages": "Hi.", "active_agent": "echo"})) == "Turn 1: Hi."


def test_cancelling_the_turn_cancels_the_remote_run(server, api, provider, tmp_path):
    member, log = RemoteGraph("slow", url=server.url, api_key=KEY), tmp_path / "log"
    lead = Agent("lead", "Leads.", MODEL, agents=[member])

    async def cancel():
        turn = asyncio.create_task(lead.ainvoke(f"@slow Go. {log}"))
        assert await asyncio.to_thread(eventually, log.exists)
        turn.cancel()
        await asyncio.wait([turn])

    asyncio.run(cancel())

    assert eventually(lambda: not api.threads.search(status="busy"))


@pytest.mark.parametrize(("name", "why"), [("down", "ConnectError"), ("missing", "missing")])
def test_a_member_that_is_not_there_did_not_get_the_task(remote, provider, team, name, why):
    provider.add(Reply(calls=[consult(name), consult("echo")]), "Partly.")

    state = team(agents=members(name, "echo")).say("Go.")

    failed, found = results(state)
    assert failed.content.startswith(f"Error: {name} did not get the task")
    assert why in failed.content
    assert (found.status, state["actions"], len(state["errors"])) == ("success", [], 1)


def test_a_server_that_never_answers_has_the_supervisor_s_tool_timeout(provider):
    provider.add("It is not answering.")
    with socket.create_server(("127.0.0.1", 0)) as mute:
        member = RemoteGraph("mute", url=f"http://127.0.0.1:{mute.getsockname()[1]}")
        lead = Agent("lead", "Leads.", MODEL, agents=[member], error_handling={"tool_timeout": 0.3})

        assert lead.invoke("@mute Hello?") == "It is not answering."

    assert "did not get the task (DeadlineExceeded" in text_of(provider.requests[0])
    assert lead.state.current_active_agent == "lead"


@pytest.mark.parametrize(
    ("name", "why"), [("broken", "ValueError: The timetable"), ("silent", "it ended without one")]
)
def test_no_answer_is_a_failure_which_the_supervisor_explains(either, provider, team, name, why):
    provider.add("That did not work.")

    state = team(agents=members(name)).say(f"@{name} Go.")

    assert f"{name} gave no answer ({why}" in text_of(provider.requests[0])
    assert (results(state)[0].status, state["messages"][-1].name) == ("error", "supervisor")


def test_a_member_that_stopped_early_has_not_completed(either, provider, team):
    provider.add(consult("stops"), "Only half.")
    thread = team(agents=members("stops"))

    assert "had to stop early (tired)" in results(thread.say("Go."))[0].content
    state = thread.say("@stops Go.")

    assert (answer(state), state["stop_reason"], state["actions"]) == ("Half of it.", "stopped", [])


@pytest.mark.parametrize(("name", "sent_back"), [("terse", 0), ("refuses", 1), ("broken", 1)])
def test_a_claim_stands_if_the_member_says_that_it_did_it(local, provider, team, name, sent_back):
    provider.add(consult(name), "I have booked your flight.", *["I could not."] * sent_back)

    state = team(agents=members(name)).say("Book my flight.")

    assert (state["grounding_retries"], state["stop_reason"]) == (sent_back, "completed")


@pytest.mark.parametrize("question", ["Rome?", "@cites Rome?"])
def test_a_member_s_citations_join_the_turn(either, provider, team, question):
    if "@" not in question:
        provider.add(consult("cites"), "It has 7 hills [1].")

    state = team(agents=members("cites")).say(question)

    assert (state["citations"], state["stop_reason"]) == ([graphs.SOURCE], "completed")


def test_a_graph_s_context_has_its_defaults_unless_it_needs_more(provider):
    @dataclass
    class Tier:
        tier: str = "basic"

    @dataclass
    class Connected:
        connection: socket.socket

    def told(schema):
        graph = StateGraph(MessagesState, context_schema=schema)
        graph.add_node("tell", lambda _, runtime: graphs.saying(repr(runtime.context)))
        member = graph.set_entry_point("tell").compile(name="a")
        return Agent("lead", "Leads.", MODEL, agents=[member]).invoke("@a Tell.")

    assert ("tier='basic'" in told(Tier), told(Connected)) == (True, "None")


@tool
def book_flight(city: str) -> str:
    """Book a flight."""
    return "Error: sold out." if city == "Oslo" else "Reference ZX81."


@pytest.mark.parametrize("build", [create_agent, create_react_agent])
def test_a_prebuilt_agent_is_a_member_whose_tokens_count_and_stay_out_of_the_chat(
    provider, any_thread, build
):
    travel = build(load_chat_model(), [book_flight], name="travel", checkpointer=InMemorySaver())
    booking = Call("book_flight", {"city": "Rome"})
    provider.add(consult("travel"), booking, "Your code is ZX81.", "I have booked it: ZX81.")
    lead = Agent("lead", "Leads.", MODEL, agents=[travel])
    thread = any_thread(lead.graph)

    state = thread.say("Book a flight to Rome.")

    assert (state["stop_reason"], state["usage"]["model_calls"]) == ("completed", 4)
    assert state["usage"]["cost"] > 0
    assert thread.on_screen == ("I have booked it: ZX81." if thread.streamed else "")
    assert "An agent with the tools book_flight." in str(provider.requests[0]["tools"])


def test_a_member_s_word_does_not_outweigh_its_own_failed_call(provider):
    travel = create_agent(load_chat_model(), [book_flight], name="travel")
    booking = Call("book_flight", {"city": "Oslo"})
    provider.add(consult("travel"), booking, "Done!", "I have booked it.", "It is sold out.")

    lead = Agent("lead", "Leads.", MODEL, agents=[travel])

    assert lead.invoke("Book a flight to Oslo.") == "It is sold out."


@pytest.mark.parametrize(
    ("said", "heard"),
    [("I have booked your flight.", "It is sold out."), ("Oslo is sold out.", "Oslo is sold out.")],
)
@pytest.mark.parametrize("drafts", [True, False])
def test_a_direct_answer_is_checked_against_the_member_s_failed_call(
    provider, any_thread, said, heard, drafts
):
    travel = create_agent(load_chat_model(), [book_flight], name="travel")
    provider.add(Call("book_flight", {"city": "Oslo"}), said, *[heard] * (said != heard))

    lead = Agent("lead", "Leads.", MODEL, agents=[travel], stream_drafts=drafts)

    state = any_thread(lead.graph).say("@travel Oslo.")

    assert (answer(state), state["stop_reason"]) == (heard, "completed")
    assert state["messages"][-1].name == ("travel" if said == heard else "lead")


@pytest.mark.parametrize(
    ("middleware", "steps", "reason"),
    [
        (ModelCallLimitMiddleware(run_limit=1), [ROME], "step_limit"),
        (ToolCallLimitMiddleware(run_limit=1, exit_behavior="end"), [ROME, ROME], "step_limit"),
        (ModelRetryMiddleware(max_retries=0), [HttpError(503)], "stopped"),
    ],
)
def test_what_langchain_s_middleware_says_in_place_of_an_answer_has_not_completed(
    provider, any_thread, middleware, steps, reason
):
    travel = create_agent(load_chat_model(), [book_flight], middleware=[middleware], name="travel")
    provider.add(*steps)

    state = any_thread(Agent("lead", "Leads.", MODEL, agents=[travel]).graph).say("@travel Rome.")

    assert state["stop_reason"] == reason


def test_a_member_that_deletes_its_task_does_not_repeat_its_last_answer(either, provider, team):
    provider.add("It gave no answer.")
    thread = team(agents=members("moderates"))

    assert answer(thread.say("@moderates Hello.")) == "Welcome."
    assert answer(thread.say("@moderates Something rude.")) == "It gave no answer."


@pytest.mark.parametrize("ending", [lambda: 1 / 0, lambda: "Not a state."])
def test_an_entrypoint_that_gives_no_answer_may_have_done_its_task(provider, any_thread, ending):
    member = OutsideAgent(entrypoint()(lambda _: ending()), "pays")
    provider.add("I cannot tell.")

    state = any_thread(Agent("lead", "Leads.", MODEL, agents=[member]).graph).say("@pays Pay.")

    assert [action["outcome"] for action in state["actions"]] == ["unknown"]


def test_a_sync_caller_can_use_async_tools_within_a_subgraph(provider):
    @tool
    async def find_gate() -> str:
        """Find the gate."""
        return "B7"

    member = graphs.chain(create_agent(load_chat_model(), [find_gate]), name="airport")
    provider.add(Call("find_gate"), "It is B7.")

    assert Agent("lead", "Leads.", MODEL, agents=[member]).invoke("@airport Gate?") == "It is B7."
    assert last(provider.requests[-1])["content"] == "B7"


def test_a_breakpoint_pauses_a_served_team_but_an_agent_could_not_go_on(local, provider, team):
    thread = team(agents=members("halts"))

    assert thread.say("@halts Go.")["stop_reason"] is None
    assert answer(thread.send(None)) == "Went on."
    with pytest.raises(ValueError, match="breakpoint"):
        OutsideAgent(graphs.halts)


def test_only_one_graph_may_have_no_name(provider):
    assert Agent("lead", "Leads.", MODEL, agents=[graphs.terse]).invoke("@LangGraph Go.")
    with pytest.raises(ValueError, match=r"no name.*compile\(name="):
        Agent("lead", "Leads.", MODEL, agents=[graphs.terse, graphs.refuses])


def test_one_of_our_served_graphs_keeps_its_own_settings(local, provider, team):
    provider.add("Hello.")

    state = team(agents=members("ours"), system_prompt="Lead.").say("@ours Hi.")

    assert (answer(state), state["usage"]["model_calls"]) == ("Hello.", 1)
    assert "Lead." not in text_of(provider.requests[0])


def test_a_remote_graph_serves_many_event_loops_and_keeps_its_config(server, provider):
    member = RemoteGraph("spy", url=server.url, api_key=KEY).with_config(
        configurable={"a": "tier-2", "thread_id": "fixed"}
    )
    lead = Agent("lead", "Leads.", MODEL, agents=[OutsideAgent(member, "Our Spy", intents=["go"])])

    seen = [asyncio.run(lead.ainvoke("go")), asyncio.run(lead.duplicate().ainvoke("@Our Spy go"))]

    assert [("tier-2" in text, "fixed" in text) for text in seen] == [(True, False)] * 2


def test_a_remote_graph_with_an_async_client_alone_works(server, provider):
    async def ask():
        async with get_client(url=server.url, api_key=KEY) as client:
            lead = Agent("lead", "Leads.", MODEL, agents=[RemoteGraph("echo", client=client)])
            return await lead.ainvoke("@echo hi")

    assert asyncio.run(ask()) == "Turn 1: hi"


def test_a_served_team_reaches_the_second_server(remote, server, provider, tmp_path):
    env = {**provider.env, "SUREFOOT_AGENT_ASKS_API_KEY": KEY}
    env["SUREFOOT_AGENTS"] = f"asks={server.url}/assistants/asks,echo={graphs.__file__}:echo"
    provider.add(Reply(calls=[consult("asks", f"Go. {tmp_path}/log"), consult("echo")]), "Fine.")
    with DevServer(env) as ours, get_sync_client(url=ours.url, api_key=None) as client:
        made = client.assistants.create("supervisor", context={"agents": members("asks", "echo")})
        thread, assistant = client.threads.create()["thread_id"], made["assistant_id"]

        paused = client.runs.wait(thread, assistant, input={"messages": "Go."})
        client.runs.wait(thread, assistant, command={"resume": "Friday"})
        state = client.runs.wait(thread, assistant, command={"resume": "Rome"})
        schema = client.assistants.get_schemas(assistant)["context_schema"]
        stored = str(client.threads.get_history(thread, limit=100)) + ours.log

    assert paused["__interrupt__"][0]["value"] == {"question": "Which day?"}
    assert [m["content"] for m in state["messages"][2:]] == [
        "asks answered: I have booked Rome for Friday.",
        "echo answered: Turn 1: Do it.",
        "Fine.",
    ]
    offered = schema["$defs"]["MemberSettings"]["properties"]["graph"]
    assert offered["anyOf"][0]["enum"] == ["asks", "echo"]
    assert (KEY in stored, "Blocking call" in stored) == (False, False)


@pytest.mark.parametrize(
    ("member", "error"),
    [
        ({"graph": "ecko"}, "Did you mean 'echo'"),
        ({"graph": "http://127.0.0.1:1/assistants/agent"}, "a name from SUREFOOT_AGENTS"),
        ({"graph": "echo", "tools": ["calculator"], "max_steps": 3}, "take max_steps, tools"),
        ({"graph": "echo", "approve_tools": ["calculator"]}, "cannot take approve_tools"),
        ({"timeout": 5}, "only a member with a graph"),
    ],
)
def test_settings_that_cannot_apply_are_refused(local, member, error):
    with pytest.raises(ValueError, match=error):
        Settings.model_validate({"agents": [{"name": "a", "description": "Helps.", **member}]})


@pytest.mark.parametrize(
    "value",
    ["echo", "a=module", "a=https://host", "a=https://me:pw@host/assistants/x", "a=m:g,A=m:g"],
)
def test_a_bad_variable_is_named(monkeypatch, value):
    monkeypatch.setenv("SUREFOOT_AGENTS", value)

    with pytest.raises(ValueError, match="SUREFOOT_AGENTS"):
        read_environment()


def test_a_graph_without_messages_is_refused():
    with pytest.raises(ValueError, match="no `messages` in its state"):
        OutsideAgent(graphs.unfit)


def test_the_doctor_s_check_finds_each_kind_of_fault(remote, monkeypatch):
    def problem(name):
        return asyncio.run(check_graph(name))

    monkeypatch.setenv("SUREFOOT_AGENT_SPY_API_KEY", "a-key-that-is-not-theirs")

    assert problem("echo") is None
    assert "key" in problem("spy")
    assert "missing" in problem("missing")
    assert "ConnectError" in problem("down")
    monkeypatch.setenv("SUREFOOT_AGENTS", "gone=no_such_module:graph")
    assert "cannot load gone (ModuleNotFoundError" in problem("gone")
