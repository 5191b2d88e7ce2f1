"""The keeper's options, and opening the records of the person who made a run."""

from dataclasses import dataclass
from datetime import date, datetime, timedelta
from typing import Any
from zoneinfo import ZoneInfo

from langgraph.prebuilt import ToolRuntime
from langgraph.runtime import Runtime
from langgraph.store.base import BaseStore

from surefoot.common.users import user_of
from surefoot.environment import read_environment
from surefoot.report_keeper.journal import Journal
from surefoot.report_keeper.records.limits import RecordError
from surefoot.report_keeper.records.metrics import Preferences
from surefoot.report_keeper.rendering.renderer import Renderer
from surefoot.report_keeper.rendering.words import Language
from surefoot.report_keeper.storage.folder import FolderStore
from surefoot.report_keeper.storage.platform import PlatformStore
from surefoot.report_keeper.storage.store import RecordStore

ToolRun = ToolRuntime[Any, Any]


@dataclass(frozen=True)
class KeeperOptions:
    zone: ZoneInfo
    language: Language
    preferences: Preferences
    day_starts_at: int

    def now(self) -> datetime:
        return datetime.now(self.zone)

    def today(self) -> date:
        """Return the person's day, which lasts past midnight until the next one starts."""
        return (self.now() - timedelta(hours=self.day_starts_at)).date()

    def journal(self, run: Runtime[Any] | ToolRun) -> Journal:
        """Open the journal of the user whom the server authenticated."""
        renderer = Renderer(self.today(), self.language, self.preferences)
        return Journal(record_store(user_of(run), run.store), renderer)


def record_store(user: str | None, store: BaseStore | None) -> RecordStore:
    """Open a user's records: in `DATA_ROOT` if it is set, and otherwise in the server's store."""
    if root := read_environment().data_root:
        return FolderStore(root, user)
    if store is None:
        raise RecordError(
            "there is nowhere to keep records: set DATA_ROOT to a folder, or run the graph "
            "with a store, as the LangGraph server does"
        )
    return PlatformStore(store, user)
