"""What the tests share: a few tools, and a thread that records what its caller would see."""

import uuid

from langchain.agents import create_agent
from langchain_core.messages import AIMessage, ToolMessage, convert_to_messages
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command

from surefoot import ErrorHandlingConfig, count_tokens, create_react_agent, load_chat_model
from surefoot.middleware import ReliabilityMiddleware

FAST = ErrorHandlingConfig(initial_delay=0.001)
ALL_FEATURES = {
    "token_budget": 8000,
    "reflection": True,
    "grounding": True,
    "reasoning_trace": True,
    "error_handling": FAST,
}


@tool
def weather(city: str) -> str:
    """The weather in a city."""
    return f"{city}: 18 degrees and cloudy"


@tool
def page(number: int, words: int = 150) -> str:
    """One page of a long book."""
    return f"page {number}: " + "word " * words


def returning(value, name="fetch", **options):
    """A tool with no arguments that returns `value`."""
    return tool(name, description="Fetch something.", **options)(lambda: value)


def agent(tools=(weather,), *, model=None, **options):
    """An agent on the scripted provider, with every feature on unless `options` say otherwise."""
    options = {**ALL_FEATURES, "checkpointer": InMemorySaver(), **options}
    return create(model or load_chat_model(), tools, **options)


def with_middleware(
    model, tools, *, checkpointer, prompt=None, version=None, state_schema=None, **options
):
    middleware = [ReliabilityMiddleware(**options)]
    return create_agent(
        model,
        tools,
        system_prompt=prompt,
        middleware=middleware,
        checkpointer=checkpointer,
        state_schema=state_schema,
    )


create = create_react_agent  # the `either_loop` fixture also puts `with_middleware` here


def exchange(name, arguments, result, *, status="success", call_id=None):
    """A reply that makes one call, and its result."""
    call = {"name": name, "args": arguments, "id": call_id or uuid.uuid4().hex}
    return [
        AIMessage("", tool_calls=[call]),
        ToolMessage(result, tool_call_id=call["id"], name=name, status=status),
    ]


def answer(state):
    return state["messages"][-1].content


def results(state):
    return [message for message in state["messages"] if message.type == "tool"]


def roles(request):
    return [message["role"] for message in request["messages"]]


def last(request):
    return request["messages"][-1]


def text_of(request):
    return "\n".join(str(message["content"]) for message in request["messages"])


def tool_names(request):
    return [tool["function"]["name"] for tool in request.get("tools", ())]


def size_of(request):
    """The tokens in a request as it arrived at the provider."""
    return count_tokens(convert_to_messages(request["messages"]), request.get("tools", ()))


class Thread:
    def __init__(self, graph, runner, streamed, **options):
        self.graph = graph
        self.streamed = streamed
        self.config = {"configurable": {"thread_id": str(uuid.uuid4())}}
        self.events = []
        self.chunks = []
        self._runner = runner
        self._options = options

    def say(self, text, **options):
        return self.send({"messages": [{"role": "user", "content": text}]}, **options)

    def send(self, value, *, recursion_limit=None, configurable=None, **options):
        """Run the graph, and return the state that it ends in."""
        config = {"configurable": {**self.config["configurable"], **(configurable or {})}}
        if recursion_limit:
            config["recursion_limit"] = recursion_limit
        modes = ["values", "custom", *(["messages"] if self.streamed else [])]
        options = {"stream_mode": modes, **self._options, **options}

        async def collect():
            return [part async for part in self.graph.astream(value, config, **options)]

        if self._runner:
            parts = self._runner.run(collect())
        else:
            parts = list(self.graph.stream(value, config, **options))
        self.events += [data for mode, data in parts if mode == "custom"]
        self.chunks += [data[0] for mode, data in parts if mode == "messages"]
        return [data for mode, data in parts if mode == "values"][-1]

    @property
    def state(self):
        return self.graph.get_state(self.config).values

    @property
    def pauses(self):
        return self.graph.get_state(self.config).interrupts

    def decide(self, *decisions, **options):
        return self.send(Command(resume={"decisions": list(decisions)}), **options)

    def events_of(self, kind):
        return [event for event in self.events if event["type"] == kind]

    @property
    def on_screen(self):
        """The streamed text of the assistant, for a client that honours retractions."""
        gone = {event["message_id"] for event in self.events_of("retract")}
        shown = [c for c in self.chunks if isinstance(c, AIMessage) and c.id not in gone]
        return "".join(chunk.text for chunk in shown)
