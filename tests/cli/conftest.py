import pytest

from surefoot.testing import DevServer, ScriptedProvider
from tests.cli.forking import start_fork_server
from tests.cli.support import KEYS, Surefoot, as_user


@pytest.fixture(autouse=True)
def away_from_the_developer_s_env_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("TERM", "dumb")


@pytest.fixture(scope="session", autouse=True)
def fork_server():
    start_fork_server()


@pytest.fixture
def surefoot(tmp_path):
    return Surefoot(tmp_path)


@pytest.fixture(scope="session")
def site():
    """One dev server with users, and the provider behind it."""
    users = {"SUREFOOT_API_KEYS": ",".join(f"{user}:{key}" for user, key in KEYS.items())}
    with (
        ScriptedProvider() as provider,
        DevServer(
            {**provider.env, **users}, config={"auth": {"path": "surefoot.auth:auth"}}
        ) as server,
    ):
        yield server, provider


@pytest.fixture
def url(site):
    return site[0].url


@pytest.fixture
def remote(site, url, tmp_path):
    """The command as Alice on the dev server, and the provider that answers there."""
    provider = site[1]
    provider.requests.clear()
    yield Surefoot(tmp_path, ("--url", url, *as_user("alice"))), provider
    provider.verify()


@pytest.fixture(params=["sqlite", "deployment"])
def anywhere(request):
    """The command and its provider, once in-process and once against the dev server."""
    if request.param == "deployment":
        return request.getfixturevalue("remote")
    return request.getfixturevalue("surefoot"), request.getfixturevalue("provider")


@pytest.fixture
def thread(request):
    """A name that no other test uses on the shared server."""
    return request.node.originalname
