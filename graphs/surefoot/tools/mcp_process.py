"""The process of an MCP server on stdio. Neither it nor its children outlive their session.

The SDK's own transport leaves the children of a server that has exited, such as a browser. It also
leaves a busy server running when our own process is killed.
"""

import asyncio
import logging
import os
import signal
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from subprocess import DEVNULL

import anyio
from anyio.abc import ByteReceiveStream, ByteSendStream, Process
from anyio.streams.buffered import BufferedByteReceiveStream
from anyio.streams.memory import MemoryObjectReceiveStream, MemoryObjectSendStream
from mcp import ClientSession
from mcp.client.stdio import get_default_environment
from mcp.shared.message import SessionMessage
from mcp.types import JSONRPCMessage

from surefoot.tools.mcp_file import ServerEntry

logger = logging.getLogger(__name__)

# A server has this long to exit once its input is closed, and as long again after SIGTERM.
_GRACE_SECONDS = 2
_POLL_SECONDS = 0.05
_MAX_MESSAGE_BYTES = 2**30

# Each line of its input lists the process groups. The input ends when we do, even by SIGKILL.
_WATCHDOG = f"""
while read -r line; do groups=$line; done
[ -n "$groups" ] || exit 0
sleep 1; kill -s TERM -- $groups; sleep {_GRACE_SECONDS}; kill -s KILL -- $groups
"""


class _Watchdog:
    """One shell, which runs while any server does, and ends them if we have no chance to."""

    def __init__(self) -> None:
        self.forget()

    def forget(self) -> None:
        self._groups: set[int] = set()
        self._shell: Process | None = None
        self._lock = asyncio.Lock()

    async def watch(self, group: int) -> None:
        self._groups.add(group)
        await self._update()

    async def release(self, group: int) -> None:
        self._groups.discard(group)
        await self._update()

    async def _update(self) -> None:
        with anyio.CancelScope(shield=True), suppress(OSError, anyio.BrokenResourceError):
            async with self._lock:
                if self._shell is None or self._shell.returncode is not None:
                    self._shell = await anyio.open_process(  # it fails in an image with no shell
                        ["/bin/sh", "-c", _WATCHDOG],
                        stdout=DEVNULL,
                        stderr=DEVNULL,
                        start_new_session=True,
                    )
                assert self._shell.stdin
                line = " ".join(f"-{group}" for group in self._groups)
                await self._shell.stdin.send(f"{line}\n".encode())
                if not line:
                    await self._shell.aclose()


_watchdog = _Watchdog()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_watchdog.forget)  # the servers are the parent's


@asynccontextmanager
async def process_session(entry: ServerEntry) -> AsyncIterator[ClientSession]:
    """Start the server in a process group of its own. Raises if it exits inside the block."""
    assert entry.command
    with anyio.CancelScope(shield=True):
        process = await anyio.open_process(
            [entry.command, *entry.args],
            env=get_default_environment() | entry.env,
            cwd=entry.cwd,
            stderr=None,
            start_new_session=True,
        )
    try:
        await _watchdog.watch(process.pid)
        assert process.stdin
        assert process.stdout
        received, incoming = anyio.create_memory_object_stream[SessionMessage | Exception]()
        outgoing, to_send = anyio.create_memory_object_stream[SessionMessage]()
        with received, incoming, outgoing, to_send:
            async with anyio.create_task_group() as tasks:
                tasks.start_soon(_read, process.stdout, received)
                tasks.start_soon(_write, to_send, process.stdin)
                tasks.start_soon(_raise_at_exit, process)
                async with ClientSession(incoming, outgoing) as session:
                    yield session
                tasks.cancel_scope.cancel()
    finally:
        with anyio.CancelScope(shield=True):
            await _stop(process)
        await _watchdog.release(process.pid)


async def _read(
    stdout: ByteReceiveStream, received: MemoryObjectSendStream[SessionMessage | Exception]
) -> None:
    lines = BufferedByteReceiveStream(stdout)
    with received, suppress(anyio.IncompleteRead):
        while True:
            line = await lines.receive_until(b"\n", _MAX_MESSAGE_BYTES)
            try:
                message = JSONRPCMessage.model_validate_json(line)
            except ValueError:
                logger.warning("An MCP server wrote a line to stdout that is not a message.")
            else:
                await received.send(SessionMessage(message))


async def _write(to_send: MemoryObjectReceiveStream[SessionMessage], stdin: ByteSendStream) -> None:
    async for item in to_send:
        line = item.message.model_dump_json(by_alias=True, exclude_none=True)
        await stdin.send(f"{line}\n".encode())


async def _raise_at_exit(process: Process) -> None:
    """The end of its output would not tell us, since a child may still hold that open."""
    while process.returncode is None:  # noqa: ASYNC110 - in older anyio, `wait` needs that end too
        await anyio.sleep(5 * _POLL_SECONDS)
    await anyio.sleep(5 * _POLL_SECONDS)  # its last reply may not have been read yet
    raise anyio.BrokenResourceError


async def _stop(process: Process) -> None:
    """Close its input, then send its group SIGTERM and then SIGKILL, as the protocol asks."""
    assert process.stdin
    with anyio.move_on_after(_GRACE_SECONDS), suppress(OSError, anyio.BrokenResourceError):
        await process.stdin.aclose()
        await process.wait()
    with suppress(ProcessLookupError, PermissionError):  # the group is empty
        os.killpg(process.pid, signal.SIGTERM)
        for _ in range(int(_GRACE_SECONDS / _POLL_SECONDS)):
            await anyio.sleep(_POLL_SECONDS)
            os.killpg(process.pid, 0)
        os.killpg(process.pid, signal.SIGKILL)
    with anyio.move_on_after(_GRACE_SECONDS):
        await process.aclose()
