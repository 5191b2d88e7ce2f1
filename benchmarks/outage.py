"""50 runs while the first model is down, beside 50 while it is well. A call takes 200 ms."""

import os
import time
from statistics import median

from surefoot import create_react_agent, load_chat_model
from surefoot.testing import HttpError, Reply, ScriptedProvider

RUNS, ANSWER = 50, Reply("Hello.", delay=0.2)


def measure(first_model_gives):
    """The median seconds of a run, and the requests that the first model got."""
    with (
        ScriptedProvider(otherwise=first_model_gives) as first,
        ScriptedProvider(otherwise=ANSWER) as second,
    ):
        model, fallback = (
            load_chat_model("deepseek:deepseek-flash", base_url=p.url, api_key=p.api_key)
            for p in (first, second)
        )
        agent = create_react_agent(model, [], error_handling=True, fallback_models=[fallback])
        seconds = []
        for _ in range(RUNS):
            started = time.perf_counter()
            assert agent.invoke({"messages": "Hi"})["stop_reason"] == "completed"
            seconds.append(time.perf_counter() - started)
    return median(seconds), len(first.requests)


if __name__ == "__main__":
    os.environ.update(SUREFOOT_TOKENIZER="estimate", LANGSMITH_TRACING="false")
    (healthy, _), (down, wasted) = measure(ANSWER), measure(HttpError(503))
    print(f"{wasted} wasted requests; the median run takes {down / healthy:.2f}x a healthy one")
