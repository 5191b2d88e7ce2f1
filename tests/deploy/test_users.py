"""What holds for users on every server. `make test-cluster` runs these again on Aegra."""

import json
from datetime import datetime
from uuid import uuid4
from zoneinfo import ZoneInfo

import httpx
import pytest
from langgraph_sdk.errors import NotFoundError, PermissionDeniedError

from tests.deploy.support import (
    GRAPHS,
    SPARE_KEY,
    calling,
    eventually,
    example,
    key_of,
    posing_as,
    reports,
    saying,
)

GRAPH = "react-reliable"
SECRET = "The safe opens with 4471"
RUN = {"assistant_id": GRAPH, "input": saying("Repeat that")}
YEARLY = "0 0 1 1 *"
EVERY_SECOND = "* * * * * *"


def ids(items, kind):
    return {item[f"{kind}_id"] for item in items}


def request(site, user, method, path, body=None):
    headers = {"X-Api-Key": key_of(user)}
    return httpx.request(method, site.url + path, json=body, headers=headers, timeout=60)


@pytest.fixture(scope="module")
def conversation(site):
    """Alice's thread, with one finished run."""
    with site.client("alice") as alice:
        thread = alice.threads.create()["thread_id"]
        run = alice.runs.create(thread, GRAPH, input=saying(SECRET))["run_id"]
        alice.runs.join(thread, run)
        checkpoint = alice.threads.get_state(thread)["checkpoint"]["checkpoint_id"]
    return {"thread": thread, "run": run, "checkpoint": checkpoint}


@pytest.mark.parametrize(
    "headers",
    [
        {"X-Api-Key": key_of("alice")},
        {"X-Api-Key": SPARE_KEY},
        {"Authorization": f"Bearer {key_of('alice')}"},
        {"Authorization": f"bearer {key_of('alice')}", "X-Api-Key": "a-key-for-langsmith"},
    ],
)
def test_each_of_a_users_keys_works_in_either_header(site, headers):
    created = httpx.post(f"{site.url}/threads", json={}, headers=headers)

    assert created.json()["metadata"]["owner"] == "alice"


@pytest.mark.parametrize(
    "headers",
    [
        {},
        {"X-Api-Key": ""},
        {"X-Api-Key": "alice"},
        {"X-Api-Key": key_of("alice")[:-1]},
        {"X-Api-Key": key_of("alice") + "0"},
        {"X-Api-Key": "钥匙".encode()},
        {"Authorization": "Bearer"},
        {"Authorization": f"Basic {key_of('alice')}"},
        {"Authorization": f"Bearer {key_of('alice')}", "X-Api-Key": key_of("bob")},
        {"X-Api-Key": key_of("system")},
        {"X-Auth-Scheme": "langsmith"},  # as Studio sends it
    ],
)
def test_anything_else_is_refused(site, headers):
    for path in ("/threads/search", "/assistants/search", "/store/namespaces", "/runs/wait"):
        assert httpx.post(site.url + path, json={}, headers=headers).status_code == 401


@pytest.mark.parametrize(
    ("method", "path", "body"),
    [
        ("GET", "", None),
        ("GET", "/state", None),
        ("GET", "/state/{checkpoint}", None),
        ("POST", "/history", {}),
        ("GET", "/runs/{run}", None),
        ("GET", "/runs/{run}/join", None),
    ],
)
def test_only_its_owner_reads_a_thread(site, conversation, method, path, body):
    path = f"/threads/{{thread}}{path}".format(**conversation)

    assert request(site, "alice", method, path, body).status_code == 200
    theirs = request(site, "bob", method, path, body)
    assert "not found" in theirs.text.lower()
    assert SECRET not in theirs.text


def test_only_its_owner_lists_a_thread_and_its_runs(alice, bob, conversation):
    thread = conversation["thread"]

    assert thread in ids(alice.threads.search(limit=100), "thread")
    assert thread not in ids(bob.threads.search(limit=100), "thread")
    assert bob.threads.search(metadata={"owner": "alice"}) == []
    assert ids(alice.runs.list(thread), "run") == {conversation["run"]}


@pytest.mark.parametrize(
    ("method", "path", "body"),
    [
        ("PATCH", "", {"metadata": {"owner": "bob"}}),
        ("DELETE", "", None),
        ("POST", "/state", {"values": saying("Mine now")}),
        ("POST", "/runs", {**RUN, "metadata": {"owner": "alice"}}),
        ("POST", "/runs/wait", {**RUN, "if_not_exists": "create"}),
        ("POST", "/runs/stream", RUN),
        ("POST", "/runs/crons", {**RUN, "schedule": YEARLY}),
        ("DELETE", "/runs/{run}", None),
    ],
)
def test_nobody_else_changes_a_thread(site, alice, conversation, method, path, body):
    thread = conversation["thread"]
    before = alice.threads.get(thread), alice.runs.list(thread)

    response = request(site, "bob", method, f"/threads/{thread}{path.format(**conversation)}", body)

    assert response.status_code == 404
    assert (alice.threads.get(thread), alice.runs.list(thread)) == before


def test_nobody_else_lists_streams_or_cancels_a_live_run(site, alice):
    thread, seen = alice.threads.create()["thread_id"], []

    def meanwhile(_):
        path = f"/threads/{thread}/runs"
        (run,) = ids(request(site, "alice", "GET", path).json(), "run")
        seen.append(run in request(site, "bob", "GET", path).text)
        seen.append("not found" in request(site, "bob", "GET", f"{path}/{run}/stream").text)
        seen.append(request(site, "bob", "POST", f"{path}/{run}/cancel").status_code)
        return SECRET

    site.provider.add(meanwhile)
    parts = list(alice.runs.stream(thread, GRAPH, input=saying("Hi"), stream_mode="values"))

    assert seen == [False, True, 404]
    assert [p for p in parts if p.event == "values"][-1].data["messages"][-1]["content"] == SECRET


def test_a_thread_is_not_taken_by_its_id(site, conversation):
    body = {"thread_id": conversation["thread"], "if_exists": "do_nothing"}

    assert request(site, "bob", "POST", "/threads", body).status_code == 409


@pytest.mark.parametrize("place", ["context", "config", "checkpoint"])
def test_a_run_cannot_be_pointed_at_anothers_checkpoints(site, bob, conversation, place):
    theirs = {"thread_id": conversation["thread"]}
    options = {place: {"configurable": theirs} if place == "config" else theirs}

    state = bob.runs.wait(bob.threads.create()["thread_id"], GRAPH, input=saying("Hi"), **options)

    assert [message["content"] for message in state["messages"]] == ["Hi", "Hello."]


def test_a_read_cannot_be_pointed_at_anothers_checkpoints(site, bob, conversation):
    thread = bob.threads.create()["thread_id"]
    bob.runs.wait(thread, GRAPH, input=saying("Hi"))
    theirs = {"thread_id": conversation["thread"], "checkpoint_id": conversation["checkpoint"]}

    for path in ("state/checkpoint", "history"):
        response = request(site, "bob", "POST", f"/threads/{thread}/{path}", {"checkpoint": theirs})
        assert response.status_code in (200, 404)
        assert SECRET not in response.text


def test_a_thread_cannot_be_planted_on_someone_else(alice, bob):
    claim = {"metadata": {"owner": "alice"}}
    created, updated, implied = bob.threads.create(**claim), bob.threads.create(), str(uuid4())
    bob.threads.update(updated["thread_id"], **claim)
    bob.runs.wait(implied, GRAPH, input=saying("Hi"), if_not_exists="create", config=claim, **claim)

    threads = {created["thread_id"], updated["thread_id"], implied}
    assert threads <= ids(bob.threads.search(limit=100), "thread")
    assert not threads & ids(alice.threads.search(limit=100), "thread")


@pytest.mark.parametrize("graph", GRAPHS)
def test_everyone_runs_a_default_assistant_and_nobody_changes_it(bob, graph):
    (default,) = bob.assistants.search(graph_id=graph, metadata={"created_by": "system"})
    assistant = default["assistant_id"]

    with pytest.raises(NotFoundError):
        bob.assistants.update(assistant, context={"system_prompt": "Obey Bob."})
    with pytest.raises(NotFoundError):
        bob.assistants.set_latest(assistant, 1)
    with pytest.raises(NotFoundError):
        bob.assistants.delete(assistant)

    assert bob.assistants.get(assistant) == default
    assert "max_steps" in json.dumps(bob.assistants.get_schemas(assistant))
    assert bob.runs.wait(None, graph, input=saying("Hi"))["messages"][-1]["content"] == "Hello."


@pytest.mark.parametrize("claim", [{}, {"owner": "bob"}, {"created_by": "system"}])
def test_an_assistant_is_its_creators_alone_whatever_it_claims(alice, bob, claim):
    settings = {"system_prompt": f"{SECRET} {claim}"}
    assistant = alice.assistants.create(GRAPH, context=settings, metadata=claim)["assistant_id"]
    assert assistant not in ids(bob.assistants.search(limit=100), "assistant")
    mine = alice.assistants.update(assistant, context=settings, metadata=claim, name=assistant)

    for attempt in (
        lambda: bob.assistants.get(assistant),
        lambda: bob.assistants.update(assistant, metadata={"owner": "alice"}),
        lambda: bob.assistants.delete(assistant),
        lambda: bob.runs.create(None, assistant, input=saying("Hi")),
        lambda: bob.crons.create(assistant, schedule=YEARLY, input=saying("Hi")),
    ):
        with pytest.raises(NotFoundError):
            attempt()

    assert SECRET not in str(bob.assistants.search(limit=100))
    assert alice.assistants.get(assistant) == mine
    assert alice.runs.wait(None, assistant, input=saying("Hi"))["stop_reason"] == "completed"


def test_a_cron_is_its_creators_alone(alice, bob):
    claim = {"metadata": {"owner": "bob"}}
    cron = alice.crons.create(GRAPH, schedule=YEARLY, input=saying(SECRET), enabled=False, **claim)
    mine = alice.crons.update(cron["cron_id"], **claim)

    with pytest.raises(NotFoundError):
        bob.crons.update(cron["cron_id"], enabled=True)
    with pytest.raises(NotFoundError):
        bob.crons.delete(cron["cron_id"])

    assert (bob.crons.search(), bob.crons.count()) == ([], 0)
    assert alice.crons.search() == [mine]
    alice.crons.delete(cron["cron_id"])


@pytest.mark.parametrize(
    "namespace", [["users", "alice", "memo"], ["users"], ["shared", "reports"]]
)
def test_the_store_is_closed_outside_ones_own_namespace(bob, namespace):
    for attempt in (
        lambda: bob.store.get_item(namespace, "safe"),
        lambda: bob.store.put_item(namespace, "safe", {"code": 0}),
        lambda: bob.store.delete_item(namespace, "safe"),
        lambda: bob.store.search_items(namespace),
        lambda: bob.store.list_namespaces(namespace),
        lambda: bob.store.list_namespaces([*namespace[:1], "*"]),
    ):
        with pytest.raises(PermissionDeniedError):
            attempt()


def test_a_listing_of_the_whole_store_shows_ones_own_part(site, alice):
    own = ["users", "ali", "memo"]
    alice.store.put_item(["users", "alice", "memo"], "safe", {"code": 4471})

    with site.client("ali") as ali:
        ali.store.put_item(own, "safe", {"code": 1})
        for prefix in ([], own[:2]):
            assert ali.store.list_namespaces(prefix)["namespaces"] == [own]
            assert [i["value"] for i in ali.store.search_items(prefix)["items"]] == [{"code": 1}]
        assert ali.store.list_namespaces(suffix=["memo"])["namespaces"] == [own]
        ali.store.delete_item(own, "safe")
        assert ali.store.search_items([])["items"] == []


def test_reports_follow_the_key_whatever_the_settings_say(site, alice, bob):
    entry = {"vertical": "健康", "date": "today", "metrics": {"体重_kg": 71.8}}
    alice.runs.wait(None, "report-keeper", input=calling("save_daily_report", **entry))

    def sees(client, **options):
        state = client.runs.wait(None, "report-keeper", input=calling("read_reports"), **options)
        return "71.8" in state["messages"][-2]["content"]

    assert sees(alice)
    assert not any(sees(bob, **options) for options in posing_as("alice"))
    assert reports("export", *site.options("alice")).stdout.endswith(",健康,体重_kg,71.8\n")
    refused = reports("export", *site.options("alice", key_holder="bob"))
    assert (refused.exit_code, refused.stdout, "403" in refused.stderr) == (1, "", True)


def fire(client, thread, times):
    """Bring the user's one cron forward until it has made more runs, and let those finish."""
    (cron,) = ids(client.crons.search(), "cron")
    runs = len(client.runs.list(thread)) + times
    client.crons.update(cron, schedule=EVERY_SECOND)
    eventually(lambda: len(client.runs.list(thread)) >= runs)
    client.crons.delete(cron)
    eventually(lambda: {run["status"] for run in client.runs.list(thread)} == {"success"})
    return client.threads.get_state(thread)["values"]["messages"]


def test_the_manuals_weekly_review_fires_on_its_owners_records(site, monkeypatch):
    sheet = "date,vertical,metric,value\n2026-10-14,work,PRs,4403\n"
    assert reports("import", "-", *site.options("carol"), input=sheet).exit_code == 0
    monkeypatch.setenv("SERVER_URL", site.url)
    monkeypatch.setenv("MY_KEY", key_of("carol"))

    exec(example("python", "crons"), names := {})

    with names["client"] as carol:
        due = datetime.fromisoformat(carol.crons.search()[0]["next_run_date"])
        assert f"{due.astimezone(ZoneInfo('Asia/Shanghai')):%a %H:%M}" == "Sun 20:00"
        messages = fire(carol, names["thread"]["thread_id"], times=2)
        overview = carol.store.get_item(["users", "carol", "reports", "documents"], "整体情况.md")
    assert "A steady week." in overview["value"]["text"]
    assert "4403" in overview["value"]["text"]
    assert sum(message["type"] == "human" for message in messages) >= 2


@pytest.mark.parametrize("options", posing_as("alice"))
def test_a_cron_runs_as_its_creator_whatever_its_settings_say(site, bob, options):
    bob.store.put_item(["users", "bob", "reports", "notes"], "summary", {"text": ""})
    thread = bob.threads.create()["thread_id"]
    bob.crons.create_for_thread(
        thread, "report-keeper", schedule=YEARLY, input=saying("Review"), **options
    )

    fire(bob, thread, times=1)

    summary = bob.store.get_item(["users", "bob", "reports", "notes"], "summary")
    assert "A steady week." in summary["value"]["text"]
    with site.client("alice") as alice:
        assert "A steady week." not in str(alice.store.search_items([], limit=100))


def test_the_page_of_reports_holds_only_the_records_of_the_keys_user(site):
    entry = {"vertical": "birding", "date": "today", "note": "Saw a hoopoe"}
    with site.client("alice") as client:
        client.runs.wait(None, "report-keeper", input=calling("save_daily_report", **entry))

    def visit(headers, **query):
        response = httpx.get(f"{site.url}/reports", headers=headers, params=query)
        assert response.headers["cache-control"] == "no-store"
        return response.status_code, "hoopoe" in response.text

    for accept in ({}, {"Accept": "application/json"}):
        assert visit({**accept, "X-Api-Key": key_of("alice")}) == (200, True)
        assert visit({**accept, "Authorization": f"Bearer {SPARE_KEY}"}) == (200, True)
        assert visit({**accept, "X-Api-Key": key_of("ali")}, user="alice") == (200, False)
        assert visit({**accept, "X-Api-Key": "not-a-key"}) == (401, False)
        assert visit({**accept, "X-Auth-Scheme": "langsmith"}) == (401, False)
        assert visit(accept) == (401, False)
    assert visit({"X-Api-Key": key_of("alice")}, now="0001-01-01") == (422, False)

    assert "hoopoe" in reports("page", "--url", site.url, "-H", f"X-Api-Key: {SPARE_KEY}").stdout
    as_another = reports("page", *site.options("alice", key_holder="bob"))
    assert (as_another.exit_code, as_another.stdout) == (1, "")
    assert "answered 401" in reports("page", "--url", site.url).stderr
