"""A customer's app: `python customer.py URL KEY "Refund my kettle."`"""

import sys
import time
from typing import Any

from langgraph_sdk import get_sync_client


def ask(url: str, key: str, question: str) -> Any:
    with get_sync_client(url=url, api_key=key) as client:
        assistant = client.assistants.search(name="support")[0]["assistant_id"]
        thread = client.threads.create()["thread_id"]
        message: Any = {"role": "user", "content": question}
        state: Any = client.runs.wait(thread, assistant, input={"messages": [message]})
        while "__interrupt__" in state:  # it pauses again until a member of staff has decided
            print("Waiting for approval…")
            time.sleep(2)
            state = client.runs.wait(thread, assistant, command={"resume": {"decisions": []}})
        return state


if __name__ == "__main__":
    state = ask(*sys.argv[1:])
    print(state["messages"][-1]["content"], state["stop_reason"], state["actions"], sep="\n")
