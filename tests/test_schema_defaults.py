"""The settings' schema tells the truth about each graph, in each environment."""

import pytest

from surefoot.cli.graphs import GRAPH_NAMES, load_graph, settings_of
from surefoot.environment import read_environment
from surefoot.policies.options import read_options

TUNED = {
    "AGENT_RECURSION_LIMIT": "7",
    "AGENT_HISTORY_MAX_TOKENS": "1500",
    "DEEPSEEK_MAX_RETRIES": "1",
    "DEEPSEEK_TIMEOUT_MS": "9000",
}


def as_a_form_sends_it(schema, definitions):
    def value(field):
        for option in field.get("anyOf", ()):
            if "$ref" in option:
                return as_a_form_sends_it(definitions[option["$ref"].split("/")[-1]], definitions)
        return field["default"]

    return {name: value(field) for name, field in schema["properties"].items()}


def in_effect(settings):
    environment = read_environment()
    defaults = settings.feature_defaults(environment)
    options = dict(read_options(settings.options(environment), feature_defaults=defaults))
    budget, handling = options.pop("token_budget"), options["error_handling"]
    return (
        {k: v.model_dump() if hasattr(v, "model_dump") else v for k, v in options.items()},
        settings.model_dump(exclude={*options, "token_budget"}),
        (budget.input_limit, budget.model_dump(exclude={"reserve_for_output"})),
        "model_timeout" in handling.model_fields_set,
    )


@pytest.mark.parametrize("env", [{}, TUNED])
@pytest.mark.parametrize("name", GRAPH_NAMES)
def test_sending_every_default_back_changes_nothing(monkeypatch, name, env):
    for variable, value in env.items():
        monkeypatch.setenv(variable, value)
    schema, kind = load_graph(name).get_context_jsonschema(), settings_of(name)

    assert in_effect(kind(**as_a_form_sends_it(schema, schema["$defs"]))) == in_effect(kind())


FORM_OF_0_1_0 = [
    *("language", "day_starts_at", "metrics", "model", "thinking", "timezone", "token_budget"),
    *("reflection", "grounding", "reasoning_trace", "error_handling", "max_steps"),
    *("fallback_models", "approve_tools", "approve_unsourced", "stream_drafts"),
]


@pytest.mark.parametrize("env", [{}, TUNED])
@pytest.mark.parametrize("spelt_out", [True, False])
def test_a_member_s_defaults_do_not_override_its_supervisor(monkeypatch, env, spelt_out):
    for variable, value in env.items():
        monkeypatch.setenv(variable, value)
    definitions = load_graph("supervisor").get_context_jsonschema()["$defs"]
    fields = {
        k: v for k, v in definitions["MemberSettings"]["properties"].items() if "default" in v
    }
    form = {name: field["default"] for name, field in fields.items()}
    if spelt_out:
        form = as_a_form_sends_it({"properties": fields}, definitions)
    custom = {"stream_drafts": False, "max_steps": 5, "token_budget": 9000, "language": "en"}

    def member(**own):
        agents = [{"name": "clerk", "description": "Files.", **own}]
        team = settings_of("supervisor")(**custom, error_handling=False, agents=agents)
        clerk = team.roster(lambda settings, _: settings).find("clerk").equip(None)
        return clerk.model_dump()

    assert member(**form | {"timezone": "Asia/Tokyo"}) == member(timezone="Asia/Tokyo")
    assert member(stream_drafts=True)["stream_drafts"] is True
    # A form that was stored then must still count as whole, whatever settings have been added.
    assert member(**{name: form[name] for name in FORM_OF_0_1_0}) == member()


@pytest.mark.parametrize(("more", "keyword"), [("", "enum"), (",ollama:*", "examples")])
def test_the_allowed_models_are_offered(monkeypatch, more, keyword):
    monkeypatch.setenv("SUREFOOT_ALLOWED_MODELS", f"deepseek:deepseek-v4-pro{more}")

    offered = load_graph("supervisor").get_context_jsonschema()["properties"]["model"]["anyOf"][0]

    assert offered[keyword] == ["deepseek:deepseek-flash", "deepseek:deepseek-v4-pro"]


@pytest.mark.parametrize(
    ("name", "tool"), [("react-reliable", "calculator"), ("report-keeper", "remove_record")]
)
def test_a_graph_s_tools_are_offered_for_approval_and_patterns_still_pass(name, tool):
    field = load_graph(name).get_context_jsonschema()["properties"]["approve_tools"]

    assert tool in field["items"]["anyOf"][0]["examples"]
    assert settings_of(name)(approve_tools=["re*"]).approve_tools == ["re*"]


def test_a_reserve_is_checked_against_the_graph_s_own_budget():
    budget = {"reserve_for_output": 10_000}

    assert settings_of("react-reliable")(token_budget=budget).token_budget.input_limit == 54_000
    with pytest.raises(ValueError, match=r"less than max_tokens \(8000\)"):
        settings_of("report-keeper")(token_budget=budget)
