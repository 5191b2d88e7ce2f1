"""The real `surefoot` command, in a scratch folder, with pipes or at a terminal."""

import os
import pty
import re
import select
import socket
import sys
import threading
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from subprocess import PIPE, CompletedProcess, Popen
from tempfile import TemporaryFile

from surefoot.testing import Call, Stall
from tests.cli.forking import ForkedCommand

COMMAND = Path(sys.executable).with_name("surefoot")
PATIENCE = 180  # only turns a hang into a failure
FAST = ("--set", "error_handling.initial_delay=0.001")
MULTIPLY = Call("calculator", {"expression": "1234 * 5678"})
KEYS = {"alice": "alice-has-this-key", "bob": "bob-has-another-key"}


def as_user(user):
    return ("-H", f"X-Api-Key: {KEYS[user]}")


def stalling():
    """A step that never answers, and an event that is set once it is reached."""
    reached = threading.Event()
    return (lambda _: reached.set() or Stall(seconds=2 * PATIENCE)), reached


@contextmanager
def closed_port():
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{closed.getsockname()[1]}"


def sole_error(result):
    """What a command said as it failed, which has to be one line."""
    (line,) = result.stderr.splitlines()
    assert (result.returncode, result.stdout, line[:7]) == (1, "", "error: ")
    return line


@dataclass(frozen=True)
class Surefoot:
    folder: Path
    options: tuple = ()
    """These are added to every command."""
    forked: bool = True

    @property
    def installed(self):
        """The installed script in a new interpreter, which takes seconds longer than a fork."""
        return replace(self, forked=False)

    def __call__(self, *arguments, input="", env=None):
        if self.forked:
            result = self._run_forked(arguments, input, env)
        else:
            pipes = {"stdin": PIPE, "stdout": PIPE, "stderr": PIPE}
            with self.started(*arguments, env=env, **pipes) as process:
                output = process.communicate(input, PATIENCE)
            result = CompletedProcess(arguments, process.returncode, *output)
        assert "Traceback" not in result.stderr, result.stderr
        return result

    @contextmanager
    def started(self, *arguments, env=None, **streams):
        arguments = [*arguments, *self.options]
        options = {"cwd": self.folder, "env": {**os.environ, **(env or {})}, **streams}
        with ExitStack() as stack:
            if self.forked:
                process = ForkedCommand(arguments, **options)
                stack.callback(process.wait)
            else:
                process = Popen([COMMAND, *arguments], encoding="utf-8", **options)
                stack.enter_context(process)
            stack.callback(process.kill)
            yield process

    @contextmanager
    def at_terminal(self, *arguments):
        ours, theirs = pty.openpty()
        with self.started(*arguments, stdin=theirs, stdout=theirs, stderr=theirs) as process:
            os.close(theirs)
            try:
                yield Terminal(process, ours)
            finally:
                os.close(ours)

    def _run_forked(self, arguments, input, env):
        temporary = partial(TemporaryFile, "w+", encoding="utf-8")
        with temporary() as stdin, temporary() as stdout, temporary() as stderr:
            stdin.write(input)
            stdin.seek(0)
            streams = {
                "stdin": stdin.fileno(),
                "stdout": stdout.fileno(),
                "stderr": stderr.fileno(),
            }
            with self.started(*arguments, env=env, **streams) as process:
                status = process.wait(PATIENCE)
            stdout.seek(0)
            stderr.seek(0)
            return CompletedProcess(arguments, status, stdout.read(), stderr.read())


class Terminal:
    def __init__(self, process, descriptor):
        self.process = process
        self._descriptor = descriptor
        self._received = b""
        self._seen = 0

    @property
    def screen(self):
        text = self._received.decode(errors="replace").replace("\r", "")
        return re.sub(r"\x1b\[(\d*m|\?\d+[hl])", "", text)  # our own styles, and readline's modes

    def expect(self, text):
        while (at := self.screen.find(text, self._seen)) < 0:
            assert self._read(), f"no {text!r} in:\n{self.screen}"
        self._seen = at + len(text)

    def reply(self, prompt, line):
        self.expect(prompt)
        os.write(self._descriptor, f"{line}\n".encode())

    def leave(self, prompt):
        """Press Ctrl-D, and give the exit status."""
        self.expect(prompt)
        os.write(self._descriptor, b"\x04")
        return self.wait()

    def wait(self):
        while self._read():
            pass
        assert "Traceback" not in self.screen, self.screen
        return self.process.wait(PATIENCE)

    def _read(self):
        assert select.select([self._descriptor], [], [], PATIENCE)[0], self.screen
        try:
            data = os.read(self._descriptor, 65536)
        except OSError:  # how Linux says that the other side has closed
            data = b""
        self._received += data
        return bool(data)
