"""Spans in the real SDK's in-memory exporter, and runs as the real LangSmith client sends them."""

import asyncio
import json
import subprocess
import sys
import threading
from contextlib import contextmanager
from email import message_from_bytes
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver
from langsmith import Client, tracing_context
from opentelemetry import trace
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
from opentelemetry.semconv._incubating.attributes import gen_ai_attributes

from surefoot import ModelRequestError, load_chat_model
from surefoot.supervisor.graph import graph as team
from surefoot.testing import Call, HttpError, Reply
from tests.support import ALL_FEATURES, agent, weather, with_middleware

OSLO = Call("weather", {"city": "Oslo"})
BAD_TURN = (HttpError(503, "Oslo is down"), OSLO, "Oslo has 25 degrees.", "Oslo has 18 degrees.")


@pytest.fixture
def spans(monkeypatch):
    """The finished spans by their start. At the end, none may be open or outlast its parent."""
    exporter, provider, started = InMemorySpanExporter(), TracerProvider(), []
    processor = SimpleSpanProcessor(exporter)
    processor.on_start = lambda span, parent_context=None: started.append(span)
    provider.add_span_processor(processor)
    monkeypatch.setattr(trace, "_TRACER_PROVIDER", provider)  # the public way works only once
    yield lambda prefix="": sorted(
        (span for span in exporter.get_finished_spans() if span.name.startswith(prefix)),
        key=lambda span: span.start_time,
    )
    assert len(exporter.get_finished_spans()) == len(started)
    for span in started:
        assert all(child.end_time <= span.end_time for child in started if is_in(child, span))


def is_in(child, parent):
    return child.parent is not None and child.parent.span_id == parent.context.span_id


def own(span, *names):
    return tuple(span.attributes.get(f"surefoot.{name}") for name in names)


def in_middleware():
    return with_middleware(
        load_chat_model(), [weather], checkpointer=InMemorySaver(), **ALL_FEATURES
    )


@pytest.mark.parametrize("make", [agent, in_middleware])
def test_a_turn_is_a_span_with_each_attempt_and_tool_inside_it(make, open_thread, provider, spans):
    provider.add(*BAD_TURN)
    thread = open_thread(make())

    usage = thread.say("How warm is Oslo?")["usage"]

    turn, failed, first, call, *_ = everything = spans()
    chat = "chat deepseek-flash"
    names = ["invoke_agent", chat, chat, "execute_tool weather", chat, chat]
    assert [span.name for span in everything] == names
    assert all(is_in(span, turn) for span in everything[1:])
    assert own(turn, "stop_reason", "retries", "retractions") == ("completed", 1, 1)
    assert [event.name[9:] for event in turn.events] == ["fault", "retry", "retract"]
    assert turn.attributes["gen_ai.usage.input_tokens"] == usage["input_tokens"]
    assert turn.attributes.get("surefoot.cost") == pytest.approx(usage.get("cost"))
    assert turn.attributes["gen_ai.conversation.id"] == thread.config["configurable"]["thread_id"]
    assert (failed.attributes["error.type"], failed.status.is_ok) == ("503", False)
    assert (own(first, "attempt"), first.kind.name) == ((2,), "CLIENT")
    assert first.attributes["gen_ai.provider.name"] == "deepseek"
    assert first.attributes["gen_ai.response.finish_reasons"] == ("tool_calls",)
    assert own(call, "outcome", "attempts") == ("done", 1)
    used = {name for span in everything for name in span.attributes if name.startswith("gen_ai")}
    assert used <= {v for v in vars(gen_ai_attributes).values() if isinstance(v, str)}
    assert "Oslo" not in "".join(span.to_json() for span in everything)


def test_fallbacks_side_calls_and_made_up_tools_are_told_apart(open_thread, provider, spans):
    provider.add(HttpError(402), Call("Oslo"), "on_track", Reply(), "I cannot say.")
    reflection = {"mode": "llm", "assess_progress_every": 1}
    graph = agent(
        fallback_models=["deepseek:deepseek-v4-pro"], reflection=reflection, temperature=0.2
    )

    open_thread(graph).say("Hello")

    assert own(spans()[0], "fallbacks", "model_calls") == (1, 4)
    assert [span.name[5:] for span in spans("chat")] == ["deepseek-flash", *["deepseek-v4-pro"] * 4]
    assert spans("chat")[1].attributes["gen_ai.request.temperature"] == 0.2
    assert own(spans("chat")[2], "side_call") == ("reflection",)
    assert [span.status.is_ok for span in spans("execute_tool unknown")] == [False]
    assert "Oslo" not in "".join(span.to_json() for span in spans())


def test_a_failed_run_and_a_paused_one_each_end_their_span(open_thread, provider, spans):
    provider.add(HttpError(402, "Oslo"), OSLO, "Oslo has 18 degrees.")
    thread = open_thread(agent(approve_tools=["weather"]))

    with pytest.raises(ModelRequestError):
        thread.say("Hello")
    thread.say("How warm is Oslo?")
    thread.decide({"type": "approve"})

    failed, paused, _ = turns = spans("invoke_agent")
    assert [own(span, "outcome", "stop_reason", "model_calls") for span in turns] == [
        ("failed", None, 0),
        ("paused", None, 1),
        ("finished", "completed", 1),
    ]
    assert (failed.attributes["error.type"], paused.status.is_ok) == ("ModelRequestError", True)
    assert "Oslo" not in "".join(span.to_json() for span in spans())


async def test_cancelling_ends_every_span_and_a_tool_s_own_spans_nest(provider, spans):
    reached = asyncio.Event()

    @tool
    async def wait() -> str:
        """Wait."""
        trace.get_tracer("shop").start_span("query").end()
        reached.set()
        await asyncio.Event().wait()

    provider.add(Call("wait"))
    run = asyncio.create_task(agent([wait], checkpointer=None).ainvoke({"messages": ["Wait"]}))
    await reached.wait()
    run.cancel()
    with pytest.raises(asyncio.CancelledError):
        await run

    turn, _, call, query = spans()
    assert own(turn, "outcome") == own(call, "outcome") == ("cancelled",)
    assert is_in(query, call)


def test_a_stream_that_is_dropped_ends_its_span_inside_the_caller_s(provider, spans):
    provider.add(OSLO)
    with trace.get_tracer("shop").start_as_current_span("request"):
        stream = agent(checkpointer=None).stream({"messages": ["Hello"]})
        next(stream)
        stream.close()

    request, turn, _ = spans()
    assert is_in(turn, request)
    assert own(turn, "outcome") == ("cancelled",)


def test_a_consulted_member_s_turn_is_inside_the_call(open_thread, provider, spans):
    provider.add(Call("consult", {"agent": "math", "task": "Say hello"}), "Hello.")
    provider.add(Call("transfer_to_math"), "Hello again.")

    usage = open_thread(team.copy({"checkpointer": InMemorySaver()})).say("Hello")["usage"]

    outer, inner = spans("invoke_agent")
    assert (outer.name, inner.name) == ("invoke_agent supervisor", "invoke_agent math")
    assert is_in(inner, *spans("execute_tool consult"))
    assert is_in(spans("chat")[1], inner)
    assert own(outer, "handoffs", "model_calls") == (1, 4)
    assert outer.attributes["gen_ai.usage.output_tokens"] == usage["output_tokens"]


def test_settings_that_are_refused_make_a_failed_span(provider, spans):
    with pytest.raises(ValueError, match="timezone"):
        team.invoke({"messages": ["Hello"]}, {"configurable": {"timezone": "Nowhere"}})

    assert [own(span, "outcome") for span in spans()] == [("failed",)]


def test_a_turn_needs_no_opentelemetry_package(provider):
    provider.add("Hello.")
    program = """
import sys
sys.modules["opentelemetry"] = None
from surefoot.react_reliable.graph import graph
print(graph.invoke({"messages": ["Hello"]})["stop_reason"])
"""
    run = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert run.stdout == "completed\n", run.stderr


@contextmanager
def langsmith():
    """A client, and the parts that it has sent to a stand-in, by names such as `patch.ID.extra`."""
    parts = {}

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            head = f"Content-Type: {self.headers['Content-Type']}\r\n\r\n".encode()
            for part in message_from_bytes(head + body).get_payload():
                name = part.get_param("name", header="content-disposition")
                parts[name] = json.loads(part.get_payload(decode=True))
            self.send_response(202)
            self.end_headers()

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        info = {"batch_ingest_config": {"use_multipart_endpoint": True, **_BATCHES}}
        client = Client(f"http://127.0.0.1:{server.server_port}", api_key="stand-in", info=info)
        with tracing_context(enabled=True, client=client):
            yield client, parts
        client.flush()
        server.shutdown()


_BATCHES = {
    "size_limit": 100,
    "size_limit_bytes": None,
    "scale_up_nthreads_limit": 1,
    "scale_up_qsize_trigger": 1000,
    "scale_down_nempty_trigger": 4,
}


@pytest.mark.parametrize("is_async", [False, True])
def test_langsmith_s_runs_get_the_same_facts(provider, is_async):
    provider.add(*BAD_TURN)
    graph, question = agent(checkpointer=None), {"messages": ["How warm is Oslo?"]}

    with langsmith() as (_, parts):
        state = asyncio.run(graph.ainvoke(question)) if is_async else graph.invoke(question)

    root = next(run["trace_id"] for name, run in parts.items() if name.count(".") == 1)
    sent = {name.partition(".")[2]: parts[name] for name in sorted(parts, reverse=True)}
    facts = sent[f"{root}.extra"]["metadata"]
    assert (facts["stop_reason"], facts["retries"], facts["retractions"]) == ("completed", 1, 1)
    assert facts["input_tokens"] == state["usage"]["input_tokens"]
    assert facts.get("cost") == pytest.approx(state["usage"].get("cost"))
    assert {"retry", "retract"} <= {event["name"] for event in sent[f"{root}.events"]}
    events = [event for name in sent if name.endswith(".events") for event in sent[name]]
    assert sum(event["name"] == "chat" for event in events) == 4
