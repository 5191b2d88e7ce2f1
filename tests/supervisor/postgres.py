"""A real PostgreSQL on loopback, in a scratch folder."""

import os
import shutil
import subprocess
from pathlib import Path

from surefoot.testing.dev_server import free_port

PASSWORD = "s3cret-of-the-test"

_found = shutil.which("initdb") or max(
    Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None
)
BINARIES = Path(_found).resolve().parent if _found else None


class Postgres:
    def __init__(self, folder):
        self._folder = folder
        # It refuses to run as root.
        self._user = "nobody" if os.geteuid() == 0 else None
        self.port = free_port()
        self.url = f"postgresql://agent:{PASSWORD}@127.0.0.1:{self.port}/postgres"
        (folder / "password").write_text(PASSWORD)
        if self._user:
            shutil.chown(folder, self._user)
        self._run(
            "initdb",
            "-U",
            "agent",
            "--pwfile=password",
            "-A",
            "scram-sha-256",
            "-E",
            "UTF8",
            "--no-locale",
            "--no-sync",
        )

    def control(self, action):
        options = f"-p {self.port} -h 127.0.0.1 -k '' -F"
        self._run("pg_ctl", action, "--wait", "-l", "log", "-o", options)

    def _run(self, program, *arguments):
        command = [BINARIES / program, "-D", self._folder / "data", *arguments]
        subprocess.run(
            command, cwd=self._folder, user=self._user, check=True, stdout=subprocess.DEVNULL
        )
