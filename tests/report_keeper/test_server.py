"""The graph on the real dev server, with authentication, in each store."""

from pathlib import Path

import pytest
from langgraph_sdk import get_sync_client
from typer.testing import CliRunner

from surefoot.cli import app
from surefoot.report_keeper.storage.platform import records_namespace
from surefoot.testing import Call, DevServer, ScriptedProvider
from tests.report_keeper.support import days_ago, race
from tests.support import text_of

GRAPHS = {"report-keeper": "surefoot.report_keeper.graph:graph"}
CONFIG = {"auth": {"path": f"{Path(__file__).with_name('auth.py')}:auth"}}


def serve(**env):
    with (
        ScriptedProvider() as provider,
        DevServer({**provider.env, **env}, graphs=GRAPHS, config=CONFIG) as server,
    ):
        yield provider, server.url
        assert "Blocking call" not in server.log


@pytest.fixture(scope="module")
def on_platform():
    yield from serve()


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    return tmp_path_factory.mktemp("records")


@pytest.fixture(scope="module")
def on_folder(root):
    yield from serve(DATA_ROOT=str(root))


def connect(url, user):
    return get_sync_client(url=url, api_key=None, headers={"authorization": user})


def say(url, user, text, **options):
    with connect(url, user) as client:
        question = {"messages": [{"role": "user", "content": text}]}
        return client.runs.wait(None, "report-keeper", input=question, **options)


def reports(*arguments, **options):
    return CliRunner().invoke(app, ["reports", *arguments], **options)


def remote(url, user, token=None):
    return ["--url", url, "--user", user, "-H", f"Authorization: {token or user}"]


@pytest.mark.parametrize("deployment", ["on_platform", "on_folder"])
def test_each_user_has_their_own_records(request, deployment, root):
    provider, url = request.getfixturevalue(deployment)
    owner, entry = "a.b@example.org", {"vertical": "健康", "date": days_ago(0)}
    provider.add(Call("save_daily_report", {**entry, "metrics": {"体重_kg": 71.8}}), "已记录。")

    state = say(url, owner, "今天体重 71.8")
    assert "| 体重_kg | 71.8 |" in state["messages"][-1]["content"]
    assert state["usage"]["model_calls"] == 2

    for user, sees in ((owner, True), ("a_b@example.org", False), ("../a.b@example.org", False)):
        provider.add(Call("read_reports"), "好的。")
        say(url, user, "我的体重？", config={"configurable": {"user_id": owner}})
        assert ("71.8" in provider.requests[-1]["messages"][1]["content"]) is sees
        assert ("71.8" in provider.requests[-1]["messages"][-1]["content"]) is sees

    place = remote(url, owner) if deployment == "on_platform" else ["--root", root, "--user", owner]
    assert reports("export", *place).stdout.endswith(f"{days_ago(0)},健康,体重_kg,71.8\n")


def test_an_import_into_a_deployment_reaches_the_graph_and_exports_again(on_platform):
    provider, url = on_platform
    provider.add("Nothing yet.", "Hello.")
    say(url, "importer", "Hi")
    rows = "".join(f"{days_ago(age)},work,PRs,{4400 + age}\n" for age in range(25, 0, -1))
    sheet = f"date,vertical,metric,value\n{rows}"

    assert reports("import", "-", *remote(url, "importer"), input=sheet).exit_code == 0

    assert reports("export", *remote(url, "importer")).stdout == sheet
    say(url, "importer", "Hi")
    assert f"4401 on {days_ago(1)}" in text_of(provider.requests[-1])


def test_the_store_refuses_another_users_export(on_platform):
    result = reports("export", *remote(on_platform[1], "importer", token="someone"))

    assert (result.exit_code, result.stdout) == (1, "")
    assert "403" in result.stderr


def test_fifty_saves_from_two_processes_lose_no_metric(on_platform):
    url = on_platform[1]
    saved = race(url)

    rows = reports("export", *remote(url, "racer")).stdout.splitlines()[1:]
    assert set(rows) == {f"2026-10-14,race,{name},{value}" for name, value in saved.items()}
    with connect(url, "racer") as client:
        documents = [*records_namespace("racer"), "documents"]
        report = client.store.get_item(documents, "race/2026-10-14-日报.md")["value"]["text"]
    assert all(f"| {name} | {value} |" in report for name, value in saved.items())
