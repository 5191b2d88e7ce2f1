"""An MCP server on stdio that starts at once. It logs its processes in the folder that is given."""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

folder, count = Path(sys.argv[1]), 0
TOOLS = ("add", "hold", "launch", "crash")


def log(line):
    with (folder / "log").open("a") as file:
        file.write(f"{line}\n")


def call(name, n=1, **_):
    global count
    if name == "hold":
        log(f"hold {os.getpid()}")
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        while not (folder / "go").exists():
            time.sleep(0.05)
    elif name == "launch":  # as a browser would be
        log(f"start {subprocess.Popen(['sleep', '600']).pid}")
    elif name == "crash":
        os._exit(1)
    count += n
    return {"content": [{"type": "text", "text": str(count)}]}


log(f"start {os.getpid()}")
print("A banner, which is no message.", flush=True)
for request in map(json.loads, sys.stdin):
    params, result = request.get("params", {}), {}
    if "id" not in request or (folder / "mute").exists():
        continue
    if request["method"] == "initialize":
        about = {"name": "light", "version": "1"}
        result = {**params, "serverInfo": about}
    elif request["method"] == "tools/list":
        result = {"tools": [{"name": name, "inputSchema": {"type": "object"}} for name in TOOLS]}
    elif request["method"] == "tools/call":
        result = call(params["name"], **params["arguments"])
    print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result}), flush=True)
log(f"end {os.getpid()}")
