"""`surefoot assistants apply` on the dev server, with users."""

from pathlib import Path

import pytest
from langgraph_sdk import get_sync_client

from tests.cli.support import KEYS, as_user, sole_error
from tests.support import text_of

FULL = """\
assistants:
  - name: helper
    graph: react-reliable
    description: Helps.
    settings:
      system_prompt: |
        Be brief.
        Say arr.
      grounding: {threshold: 0.5, max_retries: 1}
      max_steps: 5
"""
BARE = "assistants: [{name: helper, graph: react-reliable}]"


@pytest.fixture
def clients(url):
    clients = {user: get_sync_client(url=url, api_key=key) for user, key in KEYS.items()}
    yield clients
    for user, client in clients.items():
        with client:
            for assistant in client.assistants.search(metadata={"owner": user}, limit=1000):
                client.assistants.delete(assistant["assistant_id"])


@pytest.fixture
def apply(surefoot, url):
    def apply(text, *options, user="alice"):
        Path("a.yaml").write_text(text)
        return surefoot("assistants", "apply", "a.yaml", "--url", url, *as_user(user), *options)

    return apply


def helpers(client):
    return client.assistants.search(name="helper")


def test_a_file_is_created_once_and_then_only_its_changes_are_applied(apply, clients):
    alice = clients["alice"]
    edited = FULL.replace(", max_retries: 1", "").replace("Be brief", "Be kind")

    assert "Dry run" in apply(FULL, "--dry-run").stdout
    assert helpers(alice) == []
    assert "helper: new\n" in apply(FULL).stdout
    assert apply(FULL).stdout.endswith("version 1\nAssistants: 0 new, 0 changed, 1 unchanged.\n")
    assert apply(edited).stdout.splitlines()[:5] == [
        "helper: changed",
        "  ~ settings.system_prompt:",
        "  -   Be brief.",
        "  +   Be kind.",
        "  - settings.grounding.max_retries: 1",
    ]
    (stored,) = helpers(alice)
    assert (stored["version"], stored["context"]["grounding"]) == (2, {"threshold": 0.5})


def test_what_leaves_the_file_leaves_the_assistant_and_the_rest_stays(apply, clients, remote):
    surefoot, provider = remote
    provider.add("Hello.")
    clients["alice"].assistants.create(
        "react-reliable",
        {"configurable": {"system_prompt": "Say arr."}, "tags": ["kept"]},
        name="helper",
        description="Made elsewhere.",
        metadata={"team": "kept"},
    )

    removed = apply(BARE)
    surefoot("chat", "Hi", "--assistant", "helper")

    (stored,) = helpers(clients["alice"])
    assert '- description: "Made elsewhere."' in removed.stdout
    assert "Say arr." not in text_of(provider.requests[-1])
    assert (stored["config"]["tags"], stored["metadata"]["team"]) == (["kept"], "kept")
    assert "helper: unchanged" in apply(BARE).stdout


def test_two_users_who_apply_one_file_each_get_their_own(apply, clients):
    apply(FULL)
    apply(FULL, user="bob")
    apply(BARE, user="bob")

    (alice_s,), (bob_s,) = (helpers(clients[user]) for user in ("alice", "bob"))
    assert (alice_s["version"], alice_s["context"]["max_steps"]) == (1, 5)
    assert (bob_s["version"], bob_s["context"]) == (2, {})


def test_more_assistants_than_a_page_are_all_found_again(apply, clients):
    names = [f"a{number}" for number in range(121)]
    text = "assistants:\n" + "".join(f"- {{name: {n}, graph: supervisor}}\n" for n in names)

    assert apply(text).stdout.endswith("121 new, 0 changed, 0 unchanged.\n")
    assert apply(text).stdout.endswith("0 new, 0 changed, 121 unchanged.\n")


def test_nothing_is_written_if_the_file_is_invalid_or_a_name_is_ambiguous(apply, clients):
    alice = clients["alice"]
    for _ in range(2):
        alice.assistants.create("supervisor", name="twin")

    invalid = apply(f"{FULL}  - {{name: other, graph: nothing}}")
    ambiguous = apply(f"{FULL}  - {{name: twin, graph: supervisor}}")

    assert "a.yaml:11: assistants[1].graph" in sole_error(invalid)
    assert "2 assistants named 'twin'" in sole_error(ambiguous)
    assert helpers(alice) == []


def test_an_assistant_cannot_take_a_graph_s_name(surefoot, tmp_path):
    (tmp_path / "a.yaml").write_text("assistants: [{name: supervisor, graph: supervisor}]")

    result = surefoot("assistants", "apply", "a.yaml", "--check")

    assert (result.returncode, "the graph's own assistant" in result.stderr) == (1, True)


def test_a_thread_does_not_follow_its_assistant_to_another_graph(remote, clients, tmp_path, thread):
    surefoot, provider = remote
    provider.add("Hello.")
    for graph, options in (("react-reliable", ["--assistant", "moved"]), ("report-keeper", [])):
        (tmp_path / "a.yaml").write_text(f"assistants: [{{name: moved, graph: {graph}}}]")
        surefoot("assistants", "apply", "a.yaml")
        result = surefoot("chat", "Hi", "--thread", thread, *options)

    assert "no longer serves react-reliable" in result.stderr
    assert len(provider.requests) == 1
