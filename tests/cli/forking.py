"""Starts `surefoot` as a fork of a process that has already imported LangGraph.

A new interpreter spends seconds on imports. A fork skips them, and is still a process with its own
environment, folder, streams and exit status. It does not run exit handlers or the installed script,
and its libraries were imported before `.env` was read: `Surefoot.installed` covers those.
"""

import multiprocessing
import os
import subprocess
import sys
from multiprocessing import forkserver
from multiprocessing.connection import Connection
from pathlib import Path
from unittest.mock import patch

from surefoot.cli import app

ROOT = Path(__file__).parents[2]


def start_fork_server():
    """Call this before any test changes the environment. The server ends with its parent."""
    forkserver.set_forkserver_preload(["tests.cli.preloaded"])
    paths = filter(None, (os.environ.get("PYTHONPATH"), str(ROOT)))
    with patch.dict(os.environ, PYTHONPATH=os.pathsep.join(paths)):
        forkserver.ensure_running()


class ForkedCommand:
    """A running command, with the part of `subprocess.Popen` that the tests use."""

    def __init__(self, arguments, *, cwd, env, stdin, stdout, stderr):
        # A `Connection` is how `multiprocessing` hands a file descriptor to a child.
        streams = [Connection(os.dup(descriptor)) for descriptor in (stdin, stdout, stderr)]
        self._process = multiprocessing.get_context("forkserver").Process(
            target=_run, args=(list(map(str, arguments)), cwd, env, streams)
        )
        self._process.start()
        for stream in streams:
            stream.close()

    def wait(self, timeout=None):
        self._process.join(timeout)
        if self._process.exitcode is None:
            raise subprocess.TimeoutExpired("surefoot", timeout)
        return self._process.exitcode

    def kill(self):
        self._process.kill()


def _run(arguments, cwd, env, streams):
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(env)
    for number, stream in enumerate(streams):
        os.dup2(stream.fileno(), number)
        stream.close()
    sys.stdin = os.fdopen(0, encoding="utf-8", closefd=False)
    sys.stdout = os.fdopen(1, "w", encoding="utf-8", closefd=False)
    sys.stderr = os.fdopen(2, "w", 1, encoding="utf-8", errors="backslashreplace", closefd=False)
    # The fork server hides an `ImportError`, after which every command would be slow.
    assert "tests.cli.preloaded" in sys.modules, "tests/cli/preloaded.py failed to import"
    app(arguments, prog_name="surefoot")
