"""A checkpointer's async methods, as its sync ones on a thread."""

from asyncio import to_thread
from collections.abc import AsyncIterator
from typing import Any

from langgraph.checkpoint.base import BaseCheckpointSaver, CheckpointTuple


class ThreadedSaver(BaseCheckpointSaver[str]):
    """LangGraph's own async savers belong to one event loop, and an `Agent` may meet several."""

    async def aget_tuple(self, *args: Any, **kwargs: Any) -> CheckpointTuple | None:
        return await to_thread(self.get_tuple, *args, **kwargs)

    async def alist(self, *args: Any, **kwargs: Any) -> AsyncIterator[CheckpointTuple]:
        for found in await to_thread(lambda: list(self.list(*args, **kwargs))):
            yield found

    async def aput(self, *args: Any, **kwargs: Any) -> Any:
        return await to_thread(self.put, *args, **kwargs)

    async def aput_writes(self, *args: Any, **kwargs: Any) -> None:
        await to_thread(self.put_writes, *args, **kwargs)

    async def adelete_thread(self, *args: Any, **kwargs: Any) -> None:
        await to_thread(self.delete_thread, *args, **kwargs)

    async def aget_delta_channel_history(self, **kwargs: Any) -> Any:
        return await to_thread(self.get_delta_channel_history, **kwargs)
