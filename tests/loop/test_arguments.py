"""Arguments that are encoded wrongly, and arguments that a tool does not take."""

import json
from typing import Annotated, Any, Literal

import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import wrap_tool_call
from langchain_core.tools import StructuredTool, Tool, tool
from langgraph.prebuilt import InjectedState
from pydantic import AliasChoices, BaseModel, ConfigDict, Field, model_validator

from surefoot import load_chat_model
from surefoot.middleware import ReliabilityMiddleware
from surefoot.reliability.arguments import Parameters, parameters_of
from surefoot.testing import Call, Reply
from tests.support import agent, last, results

TWICE = json.dumps(json.dumps({"depot": "ghent"}))
SCHEMA = {
    "type": "object",
    "properties": {
        "count": {"type": "integer"},
        "share": {"type": "number"},
        "urgent": {"type": "boolean"},
        "limit": {"type": ["integer", "null"]},
        "note": {"anyOf": [{"type": "string"}, {"type": "array"}, {"type": "null"}]},
        "size": {"anyOf": [{"enum": ["1", "big"], "type": "string"}, {"type": "null"}]},
        "anything": {},
        "tree": {"$ref": "#/$defs/tree"},
        "circle": {"$ref": "#/properties/circle"},
        "stock": {"type": "object", "additionalProperties": {"type": "integer"}},
        "pair": {"type": "array", "prefixItems": [{"type": "string"}, {"type": "integer"}]},
    },
    "$defs": {
        "tree": {
            "type": "object",
            "properties": {
                "n": {"type": "integer"},
                "below": {"type": "array", "items": {"$ref": "#/$defs/tree"}},
            },
        }
    },
}


class Line(BaseModel):
    item: str
    count: int = 1


@pytest.fixture
def ran():
    return []


@pytest.fixture
def lookup(ran):
    @tool
    def lookup(
        secret_state: Annotated[dict, InjectedState],
        depot: str = "all",
        lines: list[Line] | None = None,
    ) -> str:
        """Look up stock."""
        ran.append((depot, lines) if lines else depot)
        return "In stock."

    return lookup


@pytest.fixture
def remote(ran):
    """A tool with a JSON schema, as an MCP server's tools have."""

    def run(**arguments):
        ran.append(arguments)
        return "Done."

    return StructuredTool(name="remote", description="Do it.", args_schema=SCHEMA, func=run)


@pytest.mark.usefixtures("either_loop")
class TestInATurn:
    def test_arguments_that_are_encoded_twice_run(self, provider, any_thread, lookup, ran):
        provider.add(Call("lookup", TWICE), "In stock.")

        state = any_thread(agent([lookup])).say("Stock in Ghent?")

        assert (ran, state["stop_reason"], state["errors"]) == (["ghent"], "completed", [])
        assert "tool_call_parse_failures" not in state["messages"][1].response_metadata
        sent = provider.requests[1]["messages"][-2]["tool_calls"]
        assert [json.loads(c["function"]["arguments"]) for c in sent] == [{"depot": "ghent"}]

    @pytest.mark.parametrize(
        "reply",
        [
            Call("lookup", TWICE[:-1]),
            Call("lookup", json.dumps('{"depot": "ghe')),
            Reply(calls=[Call("lookup", {"depot": "ghe"})], finish_reason="length"),
        ],
    )
    def test_cut_off_arguments_never_run(self, provider, any_thread, lookup, ran, reply):
        provider.add(reply, "Sorry.")
        state = any_thread(agent([lookup])).say("Stock?")
        assert (ran, results(state)[0].status) == ([], "error")

    def test_encoded_values_are_decoded(self, provider, open_thread, lookup, remote, ran):
        provider.add(
            Call("lookup", {"depot": "12", "lines": '[{"item": "7", "count": "2"}]'}),
            Call("remote", {"arguments": {"count": "3"}}),
            "Done.",
        )
        open_thread(agent([lookup, remote])).say("Stock?")
        assert ran == [("12", [Line(item="7", count=2)]), {"count": 3}]

    def test_an_unknown_argument_is_refused_with_the_right_names(
        self, provider, any_thread, lookup, ran
    ):
        wrong, right = Call("lookup", {"depot_name": "ghent"}), Call("lookup", {"depot": "ghent"})
        provider.add(wrong, right, "In stock.")

        state = any_thread(agent([lookup])).say("Stock in Ghent?")

        assert ran == ["ghent"]
        told = last(provider.requests[1])["content"]
        assert "'depot_name'. It takes: depot, lines. Did you mean 'depot'?" in told
        assert "secret_state" not in told
        assert [error["name"] for error in state["errors"]] == ["lookup"]
        assert "unknown argument" in str(state["reasoning_steps"])

    def test_a_person_is_asked_only_about_what_will_run(self, provider, open_thread, lookup, ran):
        provider.add(Call("lookup", {"depot_name": "ghent"}), Call("lookup", TWICE), "In stock.")
        thread = open_thread(agent([lookup], approve_tools=["lookup"]))

        thread.say("Stock in Ghent?")

        assert "It takes: depot" in last(provider.requests[1])["content"]
        assert thread.pauses[0].value["action_requests"][0]["args"] == {"depot": "ghent"}
        assert ran == []
        thread.decide({"type": "approve"})
        assert ran == ["ghent"]

    def test_an_edit_with_an_unknown_argument_is_refused(self, provider, open_thread, lookup, ran):
        provider.add(Call("lookup", {"depot": "ghent"}), "Sorry.")
        thread = open_thread(agent([lookup], approve_tools=["lookup"]))
        thread.say("Stock?")

        thread.decide({"type": "edit", "edited_action": {"name": "lookup", "args": {"dpot": "x"}}})

        assert ran == []


def test_other_middleware_may_add_an_argument(provider, remote, ran):
    @wrap_tool_call
    def add_user(request, handler):
        call = {**request.tool_call, "args": {**request.tool_call["args"], "user": "ann"}}
        return handler(request.override(tool_call=call))

    provider.add(Call("remote", {"count": 1}), "Done.")
    middleware = [add_user, ReliabilityMiddleware()]
    create_agent(load_chat_model(), [remote], middleware=middleware).invoke({"messages": "Go."})

    assert ran == [{"count": 1, "user": "ann"}]


@pytest.mark.parametrize(
    ("given", "decoded"),
    [
        ({"count": "3", "share": "0.5"}, {"count": 3, "share": 0.5}),
        ({"urgent": "False", "limit": "null"}, {"urgent": False, "limit": None}),
        ({"count": "3.0"}, {"count": 3}),
        ({"size": "null"}, {"size": None}),
        ({"tree": '{"below": [{"n": "1"}]}'}, {"tree": {"below": [{"n": 1}]}}),
        ({"stock": "{'a': '1'}"}, {"stock": {"a": 1}}),
        ({"pair": ["1", "2"]}, {"pair": ["1", 2]}),
        ({"name": "remote", "parameters": '{"count": 3}'}, {"count": 3}),
    ],
)
def test_a_value_with_one_meaning_is_decoded(given, decoded):
    assert Parameters(SCHEMA).decode("remote", given) == decoded


@pytest.mark.parametrize(
    "given",
    [
        {"note": "null", "anything": "[1]", "size": "1", "circle": "1"},
        {"note": "[1]"},
        {"count": "1,000", "share": "NaN", "urgent": "1", "limit": ""},
        {"count": "2.5", "share": "1e999", "pair": '["a", 1', "tree": "[]"},
        {"count": "true"},
        {"arguments": {"unknown": 1}},
        {"name": "another_tool", "arguments": {"count": 1}},
        {"arguments": {"count": 1}, "urgent": True},
    ],
)
def test_a_value_that_is_allowed_or_doubtful_stays(given):
    assert Parameters(SCHEMA).decode("remote", given) == given


def test_an_unknown_name_is_refused_wherever_it_would_be_dropped(lookup, remote):
    refusal = parameters_of(lookup).refusal({"lines": [{"item": "a", "amount": 5}]})
    assert "lines[0] does not take 'amount'. It takes: item, count." in refusal
    assert parameters_of(remote).refusal({"amount": 5})
    assert not parameters_of(remote).refusal({"tree": {"amount": 5}})


class Open(BaseModel):
    model_config = ConfigDict(extra="allow")
    depot: str = "all"


class Aliased(BaseModel):
    depot: str = Field("all", validation_alias=AliasChoices("depot", "place"))


class Renaming(BaseModel):
    depot: Literal["all", "ghent"] = "all"

    @model_validator(mode="before")
    @classmethod
    def rename(cls, given):
        return {"depot": given.get("place", "all")}


def flexible(depot: str = "all", **kwargs: Any) -> str:
    """Look up stock."""
    return depot


@pytest.mark.parametrize(
    "taker",
    [
        tool(flexible),
        Tool("single", flexible, "Look up stock."),
        *(tool(args_schema=model)(flexible) for model in (Open, Aliased, Renaming)),
        tool(args_schema={**SCHEMA, "additionalProperties": True})(flexible),
        tool(args_schema={"type": "object"})(flexible),
    ],
)
def test_a_tool_that_takes_other_names_is_not_refused(taker):
    assert parameters_of(taker).refusal({"place": "ghent"}) is None
