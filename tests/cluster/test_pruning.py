"""Aegra's own retention job, which prunes a thread down to its latest checkpoint."""

import psycopg
import pytest

from tests.cluster.cluster import running_cluster
from tests.deploy.support import GRAPHS, KEYS, Site, eventually, saying
from tests.deploy.test_history import assert_goes_on_whole, cancel, fail, pause, turns, values

EXPIRING = {"ttl": {"ttl": 600, "strategy": "keep_latest"}}
EXPIRE = "UPDATE thread_ttl SET expires_at = now() - interval '1 minute' WHERE thread_id = %s"


def prune(cluster, client, thread):
    with psycopg.connect(cluster.database_url, autocommit=True) as database:

        def one_is_left():
            database.execute(EXPIRE, [thread])
            client.http.post("/threads/prune", json={})
            count = "SELECT count(*) FROM checkpoints WHERE thread_id = %s"
            return database.execute(count, [thread]).fetchone() == (1,)

        eventually(one_is_left)


@pytest.mark.parametrize("graph", GRAPHS)
def test_every_turn_stays_when_a_run_is_deleted_and_the_thread_pruned(cluster, site, alice, graph):
    thread, _ = turns(alice, graph, 4, **EXPIRING)
    whole = values(alice, thread)

    alice.runs.delete(thread, alice.runs.list(thread)[1]["run_id"])
    prune(cluster, alice, thread)

    assert len(whole["messages"]) == 12
    assert_goes_on_whole(site, alice, thread, graph, whole)


@pytest.mark.parametrize("stop", [pause, fail, cancel])
def test_an_unfinished_turn_survives_pruning(cluster, site, alice, stop):
    thread, _ = turns(alice, GRAPHS[0], 1, **EXPIRING)
    stop(alice, site.provider, thread, GRAPHS[0])
    whole = values(alice, thread)

    prune(cluster, alice, thread)

    assert_goes_on_whole(site, alice, thread, GRAPHS[0], whole)


def test_a_compact_thread_that_was_pruned_fails_and_says_why(model, tmp_path):
    env = {**model.env, **KEYS, "SUREFOOT_CHECKPOINTS": "compact"}
    with (
        running_cluster(tmp_path, env, instances=1) as cluster,
        Site(cluster.instances[0], model).client("bob") as bob,
    ):
        thread, _ = turns(bob, GRAPHS[0], 3, **EXPIRING)
        prune(cluster, bob, thread)

        parts = bob.runs.stream(thread, GRAPHS[0], input=saying("More"))

        assert [part.data["error"] for part in parts if part.event == "error"] == ["HistoryMissing"]
        assert "history is missing" in bob.runs.list(thread)[0]["error_message"]
