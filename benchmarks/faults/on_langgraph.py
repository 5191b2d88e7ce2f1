"""The four libraries whose agents are LangGraph graphs."""

from deepagents import create_deep_agent
from langchain.agents import create_agent
from langchain.agents.middleware import (
    ModelCallLimitMiddleware,
    ModelRetryMiddleware,
    SummarizationMiddleware,
    ToolErrorMiddleware,
)
from langchain_core.messages.utils import count_tokens_approximately, trim_messages
from langchain_deepseek import ChatDeepSeek
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.prebuilt import ToolNode, create_react_agent

import surefoot

from .terms import BACKOFF, BUDGET, DEADLINE, MAX_CALLS, MODEL, RETRIES, WINDOW, thinking_body


def open_surefoot(provider, weather, *, thinking):
    model = surefoot.load_chat_model(
        MODEL, base_url=provider.url, api_key=provider.api_key, thinking=thinking
    )
    graph = surefoot.create_react_agent(
        model,
        [weather],
        checkpointer=InMemorySaver(),
        token_budget=BUDGET,
        reflection=True,
        grounding=True,
        reasoning_trace=True,
        error_handling=surefoot.ErrorHandlingConfig(
            max_retries=RETRIES,
            initial_delay=BACKOFF,
            model_timeout=DEADLINE,
            tool_timeout=DEADLINE,
        ),
        max_steps=MAX_CALLS,
    )
    return conversation(graph)


def open_prebuilt(provider, weather, *, thinking):
    model = (
        stock_model(provider, thinking)
        .bind_tools([weather])
        .with_retry(
            stop_after_attempt=RETRIES + 1,
            exponential_jitter_params={"initial": BACKOFF, "jitter": BACKOFF},
        )
    )
    graph = create_react_agent(
        lambda state, runtime: model,  # only a model given this way may be wrapped in retries
        ToolNode([weather], handle_tool_errors=True),
        pre_model_hook=trim,
        checkpointer=InMemorySaver(),
    )
    return conversation(with_step_timeout(graph), recursion_limit=3 * MAX_CALLS)


def open_langchain(provider, weather, *, thinking):
    model = stock_model(provider, thinking)
    summarization = SummarizationMiddleware(
        model, trigger=("tokens", BUDGET), keep=("tokens", BUDGET // 4)
    )
    graph = create_agent(
        model, [weather], middleware=[summarization, *safeguards()], checkpointer=InMemorySaver()
    )
    return conversation(with_step_timeout(graph))


def open_deepagents(provider, weather, *, thinking):
    """It brings its own summarization, history repair and offloading of large results."""
    graph = create_deep_agent(
        stock_model(provider, thinking),
        [weather],
        middleware=safeguards(),
        checkpointer=InMemorySaver(),
    )
    return conversation(with_step_timeout(graph))


def stock_model(provider, thinking):
    return ChatDeepSeek(
        model=MODEL,
        base_url=provider.url,
        api_key=provider.api_key,
        extra_body=thinking_body(thinking),
        profile={"max_input_tokens": WINDOW, "tool_calling": True},
        max_retries=0,  # the layer above retries more kinds of failure
        timeout=DEADLINE,
        stream_chunk_timeout=DEADLINE,
        require_finish_signal=True,
    )


def safeguards():
    return [
        ModelCallLimitMiddleware(run_limit=MAX_CALLS),
        ModelRetryMiddleware(max_retries=RETRIES, initial_delay=BACKOFF, on_failure="error"),
        ToolErrorMiddleware(lambda error, request: f"Error: {error!r}"),
    ]


def trim(state):
    kept = trim_messages(
        state["messages"],
        max_tokens=BUDGET,
        token_counter=count_tokens_approximately,
        start_on="human",
        end_on=("human", "tool"),
    )
    return {"llm_input_messages": kept}


def with_step_timeout(graph):
    """These agents' only wall-clock deadline. It leaves room for all of a step's retries."""
    graph.step_timeout = (RETRIES + 2) * DEADLINE
    return graph


def conversation(graph, **limits):
    config = {"configurable": {"thread_id": "1"}, **limits}

    async def say(text, *, streamed):
        modes = ["values", "messages"] if streamed else ["values"]
        parts = graph.astream({"messages": [("user", text)]}, config, stream_mode=modes)
        states = [data async for mode, data in parts if mode == "values"]
        return states[-1]["messages"][-1].text

    return say
