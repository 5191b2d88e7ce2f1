"""The support agent in `examples/`, driven as its owner, a customer and a member of staff."""

import json
import runpy
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
from dotenv import dotenv_values
from langgraph_sdk.errors import PermissionDeniedError
from typer.testing import CliRunner

from surefoot.cli import app
from surefoot.testing import Call, DevServer, ScriptedProvider
from tests.deploy.support import ROOT, Site, eventually, key_of, keys_for, saying

EXAMPLE = ROOT / "examples/support"
TOOLS = {"SUREFOOT_TOOLS": f"{EXAMPLE}/shop.py:TOOLS"}
ask = runpy.run_path(str(EXAMPLE / "customer.py"))["ask"]


def command(site, user, *arguments):
    options = ["--url", site.url, "-H", f"X-Api-Key: {key_of(user)}"]
    result = CliRunner().invoke(app, [*map(str, arguments), *options], env=TOOLS)
    assert result.exit_code == 0, result.output
    return result.stdout


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    config = json.loads((EXAMPLE / "langgraph.json").read_text())
    with ScriptedProvider() as provider, pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path_factory.mktemp("support"))  # away from a developer's .env
        users = keys_for("owner", "staff", "alice", "bob")
        env = {**dotenv_values(EXAMPLE / ".env.example"), **provider.env, **users, **TOOLS}
        with DevServer(env, graphs=config["graphs"], config={"auth": config["auth"]}) as server:
            site = Site(server, provider)
            command(site, "owner", "assistants", "apply", EXAMPLE / "assistants.yaml")
            yield site
            assert "Blocking call" not in server.log


def refunding(site, order, amount):
    refund = Call("refund", {"order": order, "amount": amount})
    site.provider.add(Call("my_orders"), refund, f"I have refunded ${amount}.")


@pytest.mark.parametrize("customer", ["alice", "bob"])
def test_each_customer_gets_a_small_refund_of_their_own_order_at_once(site, customer):
    refunding(site, "A-3310", 46.25)

    state = ask(site.url, key_of(customer), "Refund my kettle.")

    assert (state["stop_reason"], state["actions"][0]["outcome"]) == ("completed", "done")
    assert 0 < state["usage"]["cost"] < 0.05
    assert site.provider.requests[-1]["temperature"] == 0
    assert customer in command(site, "owner", "stats", "--by", "user")


def test_a_large_refund_waits_for_staff(site):
    refunding(site, "B-1172", 189)

    with ThreadPoolExecutor() as pool:
        asking = pool.submit(ask, site.url, key_of("alice"), "Refund my espresso machine.")
        (request,) = eventually(
            lambda: json.loads(command(site, "staff", "approvals", "list", "--json"))
        )
        assert not asking.done()
        command(site, "staff", "approvals", "approve", request["id"])
        state = asking.result(180)

    assert state["messages"][-2]["content"] == "Refunded $189.00 of order B-1172."
    assert state["stop_reason"] == "completed"


def test_a_customer_can_neither_lift_the_rule_nor_edit_an_order(site):
    with site.client("alice") as client:
        assistant = client.assistants.search(name="support")[0]["assistant_id"]
        with pytest.raises(httpx.HTTPStatusError, match="approve_tools"):
            client.runs.wait(None, assistant, input=saying("Hi"), context={"approve_tools": []})
        with pytest.raises(PermissionDeniedError):
            client.store.put_item(["orders", b"alice".hex()], "A-3310", {"total": 9000})


def test_the_manual_has_each_file_as_it_is():
    page = (ROOT / "docs/support-agent.md").read_text(encoding="utf-8")
    files = ("shop.py", "customer.py", "langgraph.json", "assistants.yaml", ".env.example")

    assert [name for name in files if (EXAMPLE / name).read_text("utf-8") not in page] == []
