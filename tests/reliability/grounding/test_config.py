"""The settings, as code and assistants give them."""

from typing import Any

import pytest
from pydantic import ValidationError

from surefoot import GroundingConfig, GroundingResult


class AcceptAll:
    async def validate(self, response: str, tool_outputs: list[dict[str, Any]]) -> GroundingResult:
        return GroundingResult(1.0, [response], [], False)


def test_no_strategy_means_rules() -> None:
    assert GroundingConfig(strategy=None) == GroundingConfig()
    assert GroundingConfig().strategy == "rules"


def test_a_custom_strategy_is_kept_but_is_not_in_the_schema() -> None:
    strategy = AcceptAll()
    assert GroundingConfig(strategy=strategy).strategy is strategy
    fields = GroundingConfig.model_json_schema()["properties"]
    assert fields["strategy"]["enum"] == ["rules", "llm", "hybrid"]
    assert all(field["description"] for field in fields.values())


@pytest.mark.parametrize("strategy", ["magic", 3, {}, AcceptAll])
def test_a_bad_strategy_gives_one_error_with_the_allowed_values(strategy: object) -> None:
    with pytest.raises(ValidationError, match="'rules', 'llm', 'hybrid'") as caught:
        GroundingConfig(strategy=strategy)
    assert [error["loc"] for error in caught.value.errors()] == [("strategy",)]


@pytest.mark.parametrize(("field", "value"), [("threshold", 1.1), ("max_retries", -1)])
def test_a_value_out_of_bounds_is_refused(field: str, value: float) -> None:
    with pytest.raises(ValidationError, match=field):
        GroundingConfig(**{field: value})
