"""pydantic-ai, with the context management of its makers' harness package."""

from openai import AsyncOpenAI
from pydantic_ai import Agent, UsageLimits
from pydantic_ai.capabilities import CompactionThreshold, Hooks, ModelFallback, RetryOnModelErrors
from pydantic_ai.exceptions import (
    ModelAPIError,
    ModelRequestRejectedError,
    ModelRequestTimeout,
    OutputTokenLimitExceeded,
    ToolFailed,
)
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.deepseek import DeepSeekProvider
from pydantic_ai_harness.compaction import SummarizingCompaction
from pydantic_ai_harness.tool_output_limits import Band, ToolOutputLimits, Truncate

from .terms import BACKOFF, BUDGET, DEADLINE, MAX_CALLS, MODEL, RETRIES, thinking_body


def open_pydantic_ai(provider, weather, *, thinking):
    client = AsyncOpenAI(base_url=provider.url, api_key=provider.api_key, max_retries=0)
    agent = Agent(
        model(client),
        tools=[weather],
        model_settings={"extra_body": thinking_body(thinking), "request_timeout": DEADLINE},
        retries=RETRIES,
        tool_timeout=DEADLINE,
        capabilities=[
            RetryOnModelErrors(
                retry_on=[may_pass, OutputTokenLimitExceeded],
                max_attempts=RETRIES + 1,
                initial_delay=BACKOFF,
            ),
            # Retries share one deadline. Only a fallback, here to the same model, gets a new one.
            ModelFallback(model(client), fallback_on=(ModelRequestTimeout,)),
            Hooks(tool_execute_error=tell_the_model),
            CompactionThreshold(tokens=BUDGET),
            SummarizingCompaction(keep_tokens=BUDGET // 4),
            ToolOutputLimits(bands=[Band(over=BUDGET // 2, action=Truncate())], over_tokens=True),
        ],
    )
    history = []

    async def say(text, *, streamed):
        result = await agent.run(
            text,
            message_history=history,
            usage_limits=UsageLimits(request_limit=MAX_CALLS),
            event_stream_handler=drain if streamed else None,
        )
        history[:] = result.all_messages()
        return result.output

    return say


def model(client):
    return OpenAIChatModel(
        MODEL,
        provider=DeepSeekProvider(openai_client=client),
        profile={"openai_chat_streaming_requires_finish_reason": True},
    )


def may_pass(error):
    """Retry all but a refusal of the request, which is more than it retries by default."""
    return isinstance(error, ModelAPIError) and not isinstance(error, ModelRequestRejectedError)


async def tell_the_model(context, *, error, **call):
    raise ToolFailed(repr(error))


async def drain(context, events):
    async for _ in events:
        pass
