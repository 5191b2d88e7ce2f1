import pytest
from langgraph.store.memory import InMemoryStore

from tests.report_keeper.support import Keeper


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("DATA_ROOT", str(tmp_path / "records"))
    return Keeper(root=tmp_path / "records")


@pytest.fixture(params=["folder", "platform"])
def keeper(request):
    """The same tests hold for both stores."""
    if request.param == "folder":
        return request.getfixturevalue("folder")
    return Keeper(store=InMemoryStore())
