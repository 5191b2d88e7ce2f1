"""The daily allowance and `surefoot stats`, as users and an admin meet them on a server."""

import json
from contextlib import chdir

import httpx
import pytest
from typer.testing import CliRunner

from surefoot.cli import app
from tests.deploy.support import KEYS, key_of, saying, serving

ENV = {**KEYS, "SUREFOOT_ADMINS": "carol", "SUREFOOT_DAILY_ALLOWANCE": "0.0000001"}


@pytest.fixture(scope="module")
def site():
    with serving(ENV) as site:
        yield site


def test_each_user_has_an_allowance_and_sees_their_own_turns(site, alice, bob, tmp_path):
    def turns_seen_by(user, by):
        options = ["--by", by, "--json", "--url", site.url, "-H", f"X-Api-Key: {key_of(user)}"]
        with chdir(tmp_path):
            result = CliRunner().invoke(app, ["stats", *options])
        assert result.exit_code == 0, result.output
        return {group[by]: group["turns"] for group in json.loads(result.stdout)["groups"]}

    with site.client("carol") as carol:
        made = carol.assistants.create(
            "react-reliable",
            name="shop",
            context={"timezone": "Europe/Oslo"},
            metadata={"published": True},
        )

    def say(client):
        thread = client.threads.create()["thread_id"]
        return list(client.runs.stream(thread, made["assistant_id"], input=saying("Hi")))

    say(alice)
    say(bob)
    assert "DailyAllowanceSpent" in str(say(alice)[-2:])
    assert len(site.provider.requests) == 2
    for namespace in (["surefoot", "spending"], ["surefoot", "turns"]):
        with pytest.raises(httpx.HTTPStatusError):
            alice.store.delete_item(namespace, "any")
        with pytest.raises(httpx.HTTPStatusError):
            alice.store.search_items(namespace)
    assert turns_seen_by("alice", "stop_reason") == {"completed": 1, "refused": 1}
    assert turns_seen_by("bob", "assistant") == {"shop": 1}
    assert turns_seen_by("carol", "user") == {"alice": 2, "bob": 1}
