"""Two Aegra instances over a PostgreSQL and a Redis of their own, on loopback."""

import os
import socket
import subprocess
import tempfile
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from surefoot.testing.dev_server import free_port
from tests.deploy.support import ROOT, eventually
from tests.supervisor.postgres import Postgres


class Process:
    """A server that listens on `port`, and may be started again after it was killed."""

    def __init__(self, command, log, env=None):
        self.port = free_port()
        self._command, self._log, self._env = [*command, "--port", str(self.port)], log, env

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}"

    @property
    def pid(self):
        return self._process.pid

    def start(self):
        with self._log.open("ab") as log:
            self._process = subprocess.Popen(
                self._command, cwd=self._log.parent, env=self._env, stdout=log, stderr=log
            )
        eventually(self._listening)

    def kill(self):
        self._process.kill()
        self._process.wait()

    def _listening(self):
        assert self._process.poll() is None, self._log.read_text(errors="replace")[-3000:]
        with suppress(OSError), socket.create_connection(("127.0.0.1", self.port)):
            return True


@dataclass
class Cluster:
    instances: list[Process]
    database_url: str


@contextmanager
def running_cluster(logs, env, instances=2):
    with ExitStack() as stack:

        def start(process):
            stack.callback(process.kill)
            process.start()
            return process

        postgres = Postgres(Path(stack.enter_context(tempfile.TemporaryDirectory())))
        postgres.control("start")
        stack.callback(postgres.control, "stop")
        redis = start(Process(["redis-server", "--bind", "127.0.0.1"], logs / "redis.log"))
        env = {
            **os.environ,
            **env,
            "AEGRA_CONFIG": str(ROOT / "deploy/aegra.json"),
            "DATABASE_URL": postgres.url,
            "REDIS_URL": f"redis://127.0.0.1:{redis.port}",
            "REDIS_BROKER_ENABLED": "true",
            "CRON_ALLOW_SECONDS_SCHEDULE": "true",
            "CRON_POLL_INTERVAL_SECONDS": "1",
        }
        aegra = [os.environ["SUREFOOT_TEST_AEGRA"], "-m", "uvicorn", "aegra_api.main:app"]
        # One after the other, since each migrates the database as it starts.
        started = [
            start(Process(aegra, logs / f"aegra-{n + 1}.log", env)) for n in range(instances)
        ]
        yield Cluster(started, postgres.url)
