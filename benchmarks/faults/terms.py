"""The allowances that every library gets, each through its own settings.

A library is a function `(provider, weather, *, thinking) -> say` that opens a conversation.
`await say(text, streamed=...)` plays one turn of it and returns the final text.
"""

MODEL = "deepseek-flash"
RETRIES = 3
BACKOFF = 0.01  # seconds before the first retry
DEADLINE = 2  # seconds for one model call or one tool call
MAX_CALLS = 10  # model calls in a turn
WINDOW = 32_000  # tokens that the provider accepts
BUDGET = 24_000  # tokens at which a history is trimmed or summarized


def thinking_body(thinking):
    return {"thinking": {"type": "enabled" if thinking else "disabled"}}
