"""The agents that the cost benchmarks compare, with their instant model and their tool."""

import random
import zlib

from langchain.agents import create_agent, middleware
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_core.tools import tool
from langgraph.store.memory import InMemoryStore

from surefoot import create_react_agent

BUDGET = 8000
PROMPT = "You answer questions about shipments."
_TEXT = (
    "the cargo left harbour before dawn and arrived after a long delay because customs officers "
    "inspected every container while drivers waited near the northern warehouse for clearance"
)


@tool
def lookup(number: int) -> str:
    """Look a shipment up."""
    words = " ".join(random.Random(number).choices(_TEXT.split(), k=250))
    return f"Shipment {number} weighs {1000 + zlib.crc32(words.encode()) % 9000} kg; {words}"[:1024]


# The same tool, but each call is checked and listed on the receipt as a write is.
writing_lookup = lookup.model_copy(update={"metadata": {"effect": "write"}})


def question_naming(count):
    """A write needs a source for its number. Here that is the turn's oldest message."""
    numbers = ", ".join(map(str, reversed(range(count))))
    return {"messages": [{"role": "user", "content": f"How much do shipments {numbers} weigh?"}]}


def question(number):
    return {"messages": [{"role": "user", "content": f"How much does shipment {number} weigh?"}]}


class InstantModel(BaseChatModel):
    """Calls the tool, then answers from its result. It logs to `requests`, if given.

    It goes on to the next shipment for as long as that one's number is under `rounds`.
    """

    requests: object = None
    rounds: int = 0

    @property
    def _llm_type(self):
        return "instant"

    def bind_tools(self, tools, **options):
        return self.bind(can_call=True)

    def _generate(self, messages, stop=None, run_manager=None, can_call=False):
        if self.requests is not None:
            self.requests.append((can_call, messages))
        last = next(message for message in reversed(messages) if message.type != "system")
        if not can_call:
            reply = AIMessage("The user asked for the weights of many shipments, and got them.")
        elif last.type != "tool":
            reply = _look_up(int(last.content.split()[-2]))
        elif (following := int(last.tool_call_id.removeprefix("call_")) + 1) < self.rounds:
            reply = _look_up(following)
        else:
            reply = AIMessage(last.content.partition(";")[0] + ".")
        reply.usage_metadata = {"input_tokens": 1, "output_tokens": 1, "total_tokens": 2}
        return ChatResult(generations=[ChatGeneration(message=reply)])

    async def _agenerate(self, messages, stop=None, run_manager=None, can_call=False):
        return self._generate(messages, can_call=can_call)


def _look_up(number):
    call = {"name": "lookup", "args": {"number": number}, "id": f"call_{number}"}
    return AIMessage("", tool_calls=[call])


def surefoot(model, checkpointer, tool=lookup, **options):
    """Every policy that a served graph has by default. The turn's record needs the store."""
    return create_react_agent(
        model,
        [tool],
        prompt=PROMPT,
        checkpointer=checkpointer,
        store=InMemoryStore(),
        token_budget={"max_tokens": BUDGET, "recall": True},
        reflection=True,
        grounding=True,
        reasoning_trace=True,
        error_handling=True,
        **options,
    )


def peer(model, checkpointer):
    """LangChain's agent with middleware for the same purposes, and the same room for a request."""
    layers = [
        middleware.SummarizationMiddleware(
            model, trigger=("tokens", BUDGET - 1000), keep=("tokens", 3500)
        ),
        middleware.ModelRetryMiddleware(),
        middleware.ToolErrorMiddleware(lambda error, request: f"Error: {error}"),
        middleware.ModelCallLimitMiddleware(run_limit=40),
    ]
    return create_agent(
        model, [lookup], system_prompt=PROMPT, middleware=layers, checkpointer=checkpointer
    )


def plain(model, checkpointer):
    return create_agent(model, [lookup], system_prompt=PROMPT, checkpointer=checkpointer)
