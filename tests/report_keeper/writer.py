"""A process that saves: `writer.py ROOT_OR_URL PREFIX COUNT`. With a count of 0 it never stops."""

import itertools
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import date
from decimal import Decimal
from hashlib import sha256
from pathlib import Path

from surefoot.report_keeper.records.days import Change
from surefoot.report_keeper.rendering.renderer import Renderer
from surefoot.report_keeper.storage.folder import FolderStore

DAY = date(2026, 10, 14)


def open_store(place):
    if not place.startswith("http"):
        return FolderStore(Path(place))
    from langgraph_sdk import get_sync_client

    from surefoot.report_keeper.storage.platform import PlatformStore
    from surefoot.report_keeper.storage.remote import RemoteStore

    client = get_sync_client(url=place, api_key=sha256(b"racer").hexdigest())
    return PlatformStore(RemoteStore(client), "racer")


def main(place, prefix, count):
    store = open_store(place)

    def save(name, value):
        store.commit("race", {DAY: Change(DAY, {name: Decimal(value)})}, Renderer(DAY))

    print("ready", flush=True)
    sys.stdin.readline()
    if count:
        with ThreadPoolExecutor(count) as pool:
            list(pool.map(save, (f"{prefix}{n}" for n in range(count)), range(count)))
        return
    for value in itertools.count(1):
        save(f"{prefix}{value % 5}", value)
        print(value, flush=True)


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2], int(sys.argv[3]))
