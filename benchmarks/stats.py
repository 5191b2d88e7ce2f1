"""How long `surefoot stats` takes over a week of 100,000 records, on each kind of store.

python -m benchmarks.stats [dev|sqlite|aegra]

For Aegra on PostgreSQL, set SUREFOOT_TEST_AEGRA as `make test-cluster` does.
"""

import os
import subprocess
import sys
import time
from datetime import UTC, datetime
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from langgraph.config import get_store
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.store.base import BaseStore, PutOp
from langgraph_sdk import get_sync_client

from surefoot.common.users import TURNS, user_label
from surefoot.serving.savers import open_sqlite_store
from surefoot.testing import DevServer

RECORDS = 100_000


def writes() -> list[PutOp]:
    now, ops = int(time.time()), []
    for n in range(RECORDS):
        at, user = now - 6 * n, f"user-{n % 500}"
        record: dict[str, Any] = {
            **{"at": at, "expires": now + 3600, "user": user, "thread": f"thread-{n // 4}"},
            **{"assistant": "shop", "graph": "react-reliable", "model": "deepseek-flash"},
            **{"stop_reason": "completed" if n % 20 else "loop", "seconds": n % 9, "cost": 0.001},
            **{"faults": [], "actions": [["refund", "done", 1]], "tools": [["refund", 1]]},
            **{"model_calls": 2, "input_tokens": 3000, "cached_tokens": 900, "output_tokens": 90},
        }
        day = str(datetime.fromtimestamp(at, UTC).date())
        ops.append(PutOp((*TURNS, day, user_label(user)), str(n), record, index=False))
    return ops


async def fill(state: MessagesState) -> None:
    await get_store().abatch(writes())


graph = StateGraph(MessagesState).add_node(fill).add_edge(START, "fill").compile()


def measure(folder: str, *options: str) -> None:
    command = [sys.executable, "-c", "from surefoot.cli import app; app()", "stats", *options]
    started = time.monotonic()
    subprocess.run(command, cwd=folder, check=True)
    print(f"{time.monotonic() - started:.1f} s")


def on_aegra(folder: str) -> None:
    from langgraph.store.postgres import PostgresStore

    key = "the-key-of-the-admin"
    env = {"SUREFOOT_API_KEYS": f"admin:{key}", "SUREFOOT_ADMINS": "admin"}
    with import_module("tests.cluster.cluster").running_cluster(Path(folder), env, 1) as cluster:
        with PostgresStore.from_conn_string(cluster.database_url) as store:
            put_all(store)
        measure(folder, "--url", cluster.instances[0].url, "-H", f"X-Api-Key: {key}")


def put_all(store: BaseStore) -> None:
    everything = writes()
    for start in range(0, RECORDS, 50):  # a busy server writes several records together
        store.batch(everything[start : start + 50])


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        if sys.argv[1:] == ["sqlite"]:
            os.environ["AGENT_SQLITE_PATH"] = place = f"{scratch}/agent.sqlite"
            with open_sqlite_store(place) as store:
                put_all(store)
            measure(scratch)
        elif sys.argv[1:] == ["aegra"]:
            on_aegra(scratch)
        else:
            with DevServer(graphs={"fill": f"{Path(__file__).resolve()}:graph"}) as server:
                get_sync_client(url=server.url).runs.wait(None, "fill", input={"messages": []})
                measure(scratch, "--url", server.url)
