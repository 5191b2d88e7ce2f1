"""The OpenAI Agents SDK, over chat completions."""

from agents import (
    Agent,
    ModelRetrySettings,
    ModelSettings,
    OpenAIChatCompletionsModel,
    RunConfig,
    Runner,
    SQLiteSession,
    function_tool,
)
from agents.extensions.tool_output_trimmer import ToolOutputTrimmer
from openai import AsyncOpenAI

from .terms import BACKOFF, DEADLINE, MAX_CALLS, MODEL, RETRIES, thinking_body


def open_openai_agents(provider, weather, *, thinking):
    client = AsyncOpenAI(base_url=provider.url, api_key=provider.api_key, max_retries=0)
    retry = ModelRetrySettings(
        max_retries=RETRIES, backoff={"initial_delay": BACKOFF}, policy=may_pass
    )
    agent = Agent(
        name="assistant",
        model=OpenAIChatCompletionsModel(MODEL, client),
        tools=[function_tool(weather, timeout=DEADLINE)],
        model_settings=ModelSettings(
            extra_body=thinking_body(thinking), timeout=DEADLINE, retry=retry
        ),
    )
    options = {
        "session": SQLiteSession("1"),
        "max_turns": MAX_CALLS,
        "run_config": RunConfig(
            tracing_disabled=True,
            tool_not_found_behavior="return_error_to_model",
            call_model_input_filter=ToolOutputTrimmer(),
        ),
    }

    async def say(text, *, streamed):
        if not streamed:
            return (await Runner.run(agent, text, **options)).final_output
        result = Runner.run_streamed(agent, text, **options)
        async for _ in result.stream_events():
            pass
        return result.final_output

    return say


def may_pass(context):
    """Retry all but a refusal of the request, which is more than its stock policies retry."""
    status = context.normalized.status_code
    return status in (408, 429) or status not in range(400, 500)
