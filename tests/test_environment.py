import re
from pathlib import Path

import pytest

from surefoot.environment import Environment, read_environment


def test_blank_values_are_unset_and_others_are_trimmed(monkeypatch):
    monkeypatch.setenv("DEEPSEEK_MODEL", " ")
    monkeypatch.setenv("DEEPSEEK_TIMEOUT_MS", "")
    monkeypatch.setenv("DEEPSEEK_API_KEY", " sk-abc\r\n")

    environment = read_environment()

    assert (environment.default_model, environment.deepseek_timeout_ms) == (
        "deepseek:deepseek-flash",
        None,
    )
    assert environment.deepseek_api_key.get_secret_value() == "sk-abc"


@pytest.mark.parametrize(
    ("name", "value", "cause"),
    [
        ("DEEPSEEK_TIMEOUT_MS", "2min", "integer"),
        ("DEEPSEEK_MAX_RETRIES", "-1", "greater than or equal to 0"),
        ("SUREFOOT_TOKENIZER", "bpe", "'tiktoken' or 'estimate'"),
        ("DEEPSEEK_API_BASE", "localhost:8080", "http://"),
        ("TAVILY_API_KEY", "“tvly-pasted”", "ASCII"),
    ],
)
def test_a_bad_value_names_its_variable_and_is_not_quoted(monkeypatch, name, value, cause):
    monkeypatch.setenv(name, value)
    with pytest.raises(ValueError, match=f"{name}: .*{cause}") as raised:
        read_environment()
    assert value not in str(raised.value)
    assert raised.value.__context__ is None


def test_the_example_file_shows_every_variable_with_a_valid_value(monkeypatch):
    example = (Path(__file__).parents[1] / ".env.example").read_text(encoding="utf-8")
    shown = dict(re.findall(r"^# ([A-Z_]+)=(\S*)$", example, re.MULTILINE))
    for name, value in shown.items():
        monkeypatch.setenv(name, value)

    assert read_environment().deepseek_timeout_ms == 120_000
    ours = {name.upper() for name in Environment.model_fields} - {"OPENAI_API_BASE"}
    of_clients = ("ANTHROPIC_", "AWS_", "GOOGLE_", "OLLAMA_")
    assert ours <= set(shown)
    assert [name for name in set(shown) - ours if not name.startswith(of_clients)] == []
