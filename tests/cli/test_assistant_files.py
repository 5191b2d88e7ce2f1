"""What a file of assistants is taken to say, and what `--check` finds wrong with one."""

import json
import re
from pathlib import Path

import pytest

from surefoot.cli.assistants.file import read_file
from surefoot.cli.output import CommandError

ROOT = Path(__file__).parents[2]
EXAMPLES = sorted((ROOT / "examples").glob("*.yaml"))
HEAD = "assistants:\n- name: a\n  graph: supervisor\n  settings:\n    "


@pytest.fixture
def read(tmp_path):
    def read(content):
        path = Path("a.yaml")
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_file(path)

    return read


def test_the_examples_and_the_manual_s_file_are_valid(read):
    manual = (ROOT / "docs/command-line.md").read_text(encoding="utf-8")
    texts = [
        *(path.read_bytes() for path in EXAMPLES),
        *re.findall("```yaml\n(.*?)```", manual, re.S),
    ]

    graphs = {assistant.graph for text in texts for assistant in read(text)}

    assert graphs == {"react-reliable", "report-keeper", "supervisor"}


@pytest.mark.parametrize("page", ["reports", "settings", "teams"])
def test_the_manual_s_settings_can_be_applied(read, page):
    manual = (ROOT / f"docs/{page}.md").read_text(encoding="utf-8")
    blocks = [json.loads(block) for block in re.findall("```json\n(.*?)```", manual, re.S)]
    assert blocks

    for block in blocks:
        settings = {"agents": [block]} if "name" in block else block
        assistant = {"name": "a", "graph": "supervisor", "settings": settings}
        assert read(json.dumps({"assistants": [assistant]}, ensure_ascii=False))


def test_check_needs_no_server_and_names_every_problem_with_its_line(surefoot, tmp_path):
    (tmp_path / "a.yaml").write_text("""\
assistants:
  - name: one
    graph: react-reliable
    settings:
      token_bugdet: 8000
      grounding: {treshold: 0.5, max_retries: -1}
      tools: [calculater]
      max_steps: 5
      max_steps: 6
  - name: one
    graph: supervisor
    settings:
      metrics: {weight: {gaol: 70}}
      agents:
        - name: math
          agents:
            - {name: sums, description: Adds., reflection: {on_stuck: terminat}}
  - {name: three, graph: report_keeper, setings: {}}
""")
    expected = [
        (5, "[0].settings.token_bugdet", "Did you mean 'token_budget'?"),
        (6, "[0].settings.grounding.treshold", "Did you mean 'threshold'?"),
        (6, "[0].settings.grounding.max_retries", "greater than or equal to 0"),
        (7, "[0].settings.tools[0]", "Did you mean 'calculator'?"),
        (9, "[0].settings.max_steps", "given twice"),
        (10, "[1].name", "another assistant is named 'one'"),
        (13, "[1].settings.metrics.weight.gaol", "Did you mean 'goal'?"),
        (15, "[1].settings.agents[0].description", "is required"),
        (17, "[1].settings.agents[0].agents[0].reflection.on_stuck", "Did you mean 'terminate'?"),
        (18, "[2].setings", "Did you mean 'settings'?"),
        (18, "[2].graph", "Did you mean 'report-keeper'?"),
    ]

    result = surefoot("assistants", "apply", "a.yaml", "--check")
    valid = surefoot("assistants", "apply", ROOT / "examples/everyday.yaml", "--check")

    assert result.returncode == 1
    for shown, (line, path, end) in zip(result.stderr.splitlines(), expected, strict=True):
        assert shown.startswith(f"error: a.yaml:{line}: assistants{path}: ")
        assert shown.endswith(end)
    assert (valid.returncode, valid.stdout.endswith(": 3 valid assistants\n")) == (0, True)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "gb18030"])
def test_a_value_is_what_its_setting_takes_and_not_what_yaml_guesses(read, encoding):
    text = """\
assistants:
- name: 2026-02-30
  graph: supervisor
  description: 7:30
  settings: &shared
    reflection: off
    max_steps: 010
    token_budget: 16_000
    metrics: {no: {goal: "7.5"}}
    agents: [{name: on, description: 健康记录, intents: [no, {phrases: [yes, 1.10]}]}]
- name: b
  graph: supervisor
  settings: {<<: *shared, max_steps: 3}
- name: c
  graph: report-keeper
  settings:
"""
    first, second, third = read(text.replace("\n", "\r\n").encode(encoding))

    intents = ["no", {"phrases": ["yes", "1.10"]}]
    assert (first.name, first.description) == ("2026-02-30", "7:30")
    assert first.settings == {
        "reflection": False,
        "max_steps": 10,
        "token_budget": 16000,
        "metrics": {"no": {"goal": 7.5}},
        "agents": [{"name": "on", "description": "健康记录", "intents": intents}],
    }
    assert (second.settings, third.settings) == ({**first.settings, "max_steps": 3}, {})


def _bomb():
    member = "&m0 {name: a, description: b}"
    for level in range(1, 10):
        member = f"&m{level} {{agents: [{member}{f', *m{level - 1}' * 9}]}}"
    return f"{HEAD}agents: [{member}]"


MISTAKES = {
    "nothing": ("# soon\n", "it is empty"),
    "a bare list": ("- name: a\n", "expected `key: value` lines"),
    "no assistants": ("assistants: []\n", "at least 1 item"),
    "a tab": ("assistants:\n\t- name: a\n", "line 2 is not valid YAML"),
    "a pasted space": ("assistants:\n- name:\u00a0a\n  graph: supervisor\n", "no-break space"),
    "two documents": (f"{HEAD}thinking: no\n---\n{HEAD}", "expected a single document"),
    "binary": (b"\x89PNG\0\0", "save it as UTF-8"),
    "a time": (f"{HEAD}max_steps: 7:30", "max_steps: should be a valid integer"),
    "a switch for a number": (f"{HEAD}max_steps: yes", "max_steps: should be a valid integer"),
    "no value": (f"{HEAD}approve_tools:", "approve_tools: has no value"),
    "no brackets": (f"{HEAD}approve_tools: calculator, web_search", "expected a list"),
    "a tag": (f"{HEAD}system_prompt: !include prompt.md", "the tag !include means nothing"),
    "a provider": (f"{HEAD}model: depseek:deepseek-flash", "Did you mean 'deepseek'?"),
    "twins": (f"{HEAD}agents: [&a {{name: a, description: b}}, *a]", "settings: agents: "),
    "an alias bomb": (_bomb(), "too large or too deep"),
    "a cycle": (f"{HEAD}agents: &a [{{agents: *a}}]", "too large or too deep"),
    "deep brackets": ("[" * 2000, "nested too deeply"),
}


@pytest.mark.parametrize(("content", "cause"), MISTAKES.values(), ids=MISTAKES)
def test_a_mistake_is_named_once(read, content, cause):
    with pytest.raises(CommandError) as raised:
        read(content)

    (problem,) = raised.value.args
    assert problem.startswith("a.yaml:")
    assert cause in problem


def test_own_values_and_a_json_schema_are_read_but_a_near_miss_is_a_typo(read):
    schema = "{properties: {n: {enum: [1, no, '2']}}, additionalProperties: false}"

    (assistant,) = read(f"{HEAD}tenant_id: 007\n    seats: 7\n    response_format: {schema}")

    assert assistant.settings == {
        "tenant_id": "007",
        "seats": 7,
        "response_format": {
            "properties": {"n": {"enum": [1, "no", "2"]}},
            "additionalProperties": False,
        },
    }
    for typo in ("temprature", "max_tokens", "modle", "Tools", "prompt"):
        with pytest.raises(CommandError, match=f"{typo}: unknown key"):
            read(f"{HEAD}{typo}: 1")


def test_check_lists_the_names_that_are_no_settings(surefoot, tmp_path):
    (tmp_path / "a.yaml").write_text(f"{HEAD}top_p: 0.5")

    run = surefoot("assistants", "apply", "a.yaml", "--check")

    assert "a: not settings, so passed only to tools: top_p" in run.stdout
