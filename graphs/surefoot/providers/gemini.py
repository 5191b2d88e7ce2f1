"""Google's Gemini. It caches by itself, and its client signs the calls of other models."""

from surefoot.providers.profile import Profile

_FILTERS = ("recitation", "prohibited_content", "blocklist", "spii", "image_safety", "language")

GEMINI = Profile(
    "Gemini",
    origin="google_genai",
    notes="user",  # its client drops a later system message if there is no first one
    no_calls="none",
    streams_end_with="reason",
    finishes={
        **dict.fromkeys(_FILTERS, "filtered"),
        **dict.fromkeys(("malformed_function_call", "unexpected_tool_call"), "bad_call"),
    },
    # A spent quota has the words of a rate limit, and a bad key is a 400.
    errors={"PerDay": "quota", "API_KEY_INVALID": "key", "thought.signature": "shape"},
    url=lambda client: client.base_url or "Google",
)
