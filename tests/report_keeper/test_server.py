"""The graph on the real dev server, with authentication, in each store."""

import pytest

from surefoot.report_keeper.storage.platform import records_namespace
from surefoot.testing import Call
from tests.deploy.support import keys_for, posing_as, reports, saying, serving
from tests.report_keeper.support import days_ago, race
from tests.support import text_of

OWNER = "a.b@example.org"
LOOK_ALIKES = ("a_b@example.org", "A.B@example.org", "..")
KEYS = keys_for(OWNER, *LOOK_ALIKES, "importer", "racer", "mover")


@pytest.fixture(scope="module")
def on_platform():
    with serving(KEYS) as site:
        yield site


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    return tmp_path_factory.mktemp("records")


@pytest.fixture(scope="module")
def on_folder(root):
    with serving({**KEYS, "DATA_ROOT": str(root)}) as site:
        yield site


def say(site, user, text, **options):
    with site.client(user) as client:
        return client.runs.wait(None, "report-keeper", input=saying(text), **options)


@pytest.mark.parametrize("deployment", ["on_platform", "on_folder"])
def test_each_user_has_their_own_records(request, deployment, root):
    site = request.getfixturevalue(deployment)
    provider, entry = site.provider, {"vertical": "健康", "date": days_ago(0)}
    provider.add(Call("save_daily_report", {**entry, "metrics": {"体重_kg": 71.8}}), "已记录。")

    state = say(site, OWNER, "今天体重 71.8")
    assert "| 体重_kg | 71.8 |" in state["messages"][-1]["content"]
    assert state["usage"]["model_calls"] == 2

    for user, options in ((OWNER, {}), *zip(LOOK_ALIKES, posing_as(OWNER), strict=True)):
        provider.add(Call("read_reports"), "好的。")
        say(site, user, "我的体重？", **options)
        assert ("71.8" in provider.requests[-1]["messages"][1]["content"]) is (user == OWNER)
        assert ("71.8" in provider.requests[-1]["messages"][-1]["content"]) is (user == OWNER)

    in_folder = ["--root", root, "--user", OWNER]
    place = site.options(OWNER) if deployment == "on_platform" else in_folder
    assert reports("export", *place).stdout.endswith(f"{days_ago(0)},健康,体重_kg,71.8\n")
    for user in (OWNER, *LOOK_ALIKES):
        page = reports("page", *site.options(user))
        assert (page.exit_code, '"values":[71.8]' in page.stdout) == (0, user == OWNER)

    provider.add(Call("read_reports", {"overview": True}), "请看。")
    assert "`/reports`" in say(site, OWNER, "看看我的整体情况")["messages"][-1]["content"]


def test_an_import_into_a_deployment_reaches_the_graph_and_exports_again(on_platform):
    say(on_platform, "importer", "Hi")
    rows = "".join(f"{days_ago(age)},work,PRs,{4400 + age}\n" for age in range(25, 0, -1))
    sheet = f"date,vertical,metric,value\n{rows}"

    assert reports("import", "-", *on_platform.options("importer"), input=sheet).exit_code == 0

    assert reports("export", *on_platform.options("importer")).stdout == sheet
    say(on_platform, "importer", "Hi")
    assert f"4401 on {days_ago(1)}" in text_of(on_platform.provider.requests[-1])


def test_documents_go_into_a_deployment_and_come_out_with_their_prose(on_platform, tmp_path):
    note = tmp_path / "vault/Log/2025/2025-06-09 Mon.md"
    note.parent.mkdir(parents=True)
    note.write_text("pages:: 12\n\nSketched the budget.\n")
    place = on_platform.options("mover")

    assert "1 new" in reports("import", f"{tmp_path}/vault", *place).stdout
    assert reports("export", "--documents", f"{tmp_path}/out", *place).exit_code == 0
    assert "1 unchanged" in reports("import", f"{tmp_path}/out", *place).stdout

    assert "Sketched the budget." in (tmp_path / "out/Log/2025-06-09-日报.md").read_text()
    assert reports("export", "--root", f"{tmp_path}/out").stdout.endswith("Log,pages,12\n")


def test_fifty_saves_from_two_processes_lose_no_metric(on_platform):
    saved = race(on_platform.url)

    rows = reports("export", *on_platform.options("racer")).stdout.splitlines()[1:]
    assert set(rows) == {f"2026-10-14,race,{name},{value}" for name, value in saved.items()}
    with on_platform.client("racer") as client:
        documents = [*records_namespace("racer"), "documents"]
        report = client.store.get_item(documents, "race/2026-10-14-日报.md")["value"]["text"]
    assert all(f"| {name} | {value} |" in report for name, value in saved.items())
