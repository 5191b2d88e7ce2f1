"""An instance dies inside a payment tool, and the other finishes the run."""

import pytest

from surefoot.testing import Call
from tests.cluster.cluster import running_cluster
from tests.deploy.support import KEYS, ROOT, Site, eventually, saying
from tests.support import last


@pytest.fixture(scope="module")
def cluster(model, tmp_path_factory):
    tools = {"SUREFOOT_TOOLS": f"{ROOT}/tests/tools/bank.py:pay"}
    with running_cluster(
        tmp_path_factory.mktemp("logs"), {**model.env, **KEYS, **tools}
    ) as cluster:
        yield cluster


def test_a_payment_is_made_once(cluster, model, tmp_path):
    book = tmp_path / "payments"
    model.add(Call("pay", {"book": str(book)}), "I do not know whether the payment went through.")
    with Site(cluster.instances[0], model).client("alice") as client:
        thread = client.threads.create()["thread_id"]
        options = {"input": saying(f"Pay, and note it in {book}"), "context": {"tools": ["pay"]}}
        run = client.runs.create(thread, "react-reliable", **options)["run_id"]
    payer = int(eventually(lambda: book.exists() and book.read_text()))
    (victim,) = (each for each in cluster.instances if each.pid == payer)
    victim.kill()

    (survivor,) = (Site(each, model) for each in cluster.instances if each is not victim)
    with survivor.client("alice") as client:
        eventually(lambda: client.runs.get(thread, run)["status"] not in ("pending", "running"))
        state = client.threads.get_state(thread)["values"]
        records = client.store.search_items(["users", "alice", "surefoot", "calls"])["items"]

    assert book.read_text() == f"{payer}\n"
    assert "outcome is unknown" in last(model.requests[-1])["content"]
    assert [action["outcome"] for action in state["actions"]] == ["unknown"]
    assert [record["value"]["outcome"] for record in records] == ["started"]
