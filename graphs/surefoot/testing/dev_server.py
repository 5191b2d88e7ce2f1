"""The real `langgraph dev` server, run offline from a scratch folder."""

import json
import os
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping
from contextlib import ExitStack, closing, suppress
from http.client import HTTPConnection, HTTPException
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Self

from surefoot.environment import without_own_variables

_GRAPHS = {
    "react-reliable": "surefoot.react_reliable.graph:graph",
    "report-keeper": "surefoot.report_keeper.graph:graph",
    "supervisor": "surefoot.supervisor.graph:graph",
}
_ROUTES = {"app": "surefoot.report_keeper.app:app"}
_OFFLINE = {
    "LANGGRAPH_CLI_NO_ANALYTICS": "1",
    "LANGGRAPH_NO_VERSION_CHECK": "true",
    "LANGSMITH_TRACING": "false",
    "LANGCHAIN_TRACING_V2": "false",
    "NO_PROXY": "127.0.0.1,localhost",
    "SUREFOOT_TOKENIZER": "estimate",
}
_START_TIMEOUT = 120


class DevServer:
    """Serves `graphs`, by default Surefoot's, on a free loopback port inside a `with` block.

    It sees none of your keys, Surefoot settings or `.env`: only what `env` gives it. `config` has
    further keys for its `langgraph.json`.
    """

    def __init__(
        self,
        env: Mapping[str, str] | None = None,
        *,
        graphs: Mapping[str, Any] | None = None,
        config: Mapping[str, Any] | None = None,
    ) -> None:
        self._env = {**without_own_variables(os.environ), **_OFFLINE, **(env or {})}
        served = {"graphs": dict(graphs)} if graphs else {"graphs": _GRAPHS, "http": _ROUTES}
        self._config = {"dependencies": ["."], **served, **(config or {})}

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self._port}"

    @property
    def log(self) -> str:
        """All that the server has printed."""
        return self._log.read_text(encoding="utf-8", errors="replace")

    def __enter__(self) -> Self:
        if find_spec("langgraph_api") is None:
            raise RuntimeError(
                "The dev server is not installed: install Surefoot's `server` extra."
            )
        with ExitStack() as stack:
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="surefoot-")))
            (folder / "langgraph.json").write_text(json.dumps(self._config), encoding="utf-8")
            self._log, self._port = folder / "server.log", free_port()
            command = [sys.executable, "-m", "langgraph_cli", "dev", "--no-browser", "--no-reload"]
            command += ["--port", str(self._port), "--n-jobs-per-worker", "10"]
            process = subprocess.Popen(
                command,
                cwd=folder,
                env=self._env,
                stdin=subprocess.DEVNULL,
                stdout=stack.enter_context(self._log.open("wb")),
                stderr=subprocess.STDOUT,
            )
            stack.callback(process.wait)
            stack.callback(process.kill)  # its folder is about to go, so there is nothing to save
            self._wait_until_ready(process)
            self._cleanup = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    def _wait_until_ready(self, process: subprocess.Popen[bytes]) -> None:
        until = time.monotonic() + _START_TIMEOUT
        while process.poll() is None and time.monotonic() < until:
            connection = HTTPConnection("127.0.0.1", self._port, timeout=5)
            with suppress(OSError, HTTPException), closing(connection):
                connection.request("GET", "/ok")
                if connection.getresponse().status == 200:
                    return
            time.sleep(0.1)
        raise RuntimeError(f"The dev server did not start. The end of its log:\n{self.log[-3000:]}")


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])
