"""What the model writes: how freely, how much, and in which structure."""

from dataclasses import dataclass, replace
from typing import Annotated, Any, ClassVar, Self

from langchain_core.tools import BaseTool
from pydantic import AfterValidator

from surefoot.common.schemas import Key, Keys
from surefoot.loop.policy import CallOutcome, RunCall, policies_of
from surefoot.loop.state import Latest
from surefoot.loop.step import Step
from surefoot.loop.turn import structured_response
from surefoot.policies.option import Chosen, Option, OptionPolicy, read_count, setting
from surefoot.providers.sampling import Sampling
from surefoot.providers.structured import JsonFormat, json_schema_of
from surefoot.reliability.history import AnyCall


def _read_temperature(given: Any) -> Any:
    if given is not None and (type(given) not in (int, float) or not 0 <= given <= 2):
        raise ValueError(f"expected a number from 0 to 2, got {given!r}")
    return given


def _read_format(given: object) -> JsonFormat | None:
    return None if given is None else JsonFormat(json_schema_of(given), follows_answer=True)


TEMPERATURE = Option(
    _read_temperature,
    Annotated[
        float | None,
        setting(
            None,
            "How freely the model and its fallbacks choose words. Unset, it is the provider's.",
            "agent",
            ge=0,
            le=2,
        ),
    ],
)
MAX_OUTPUT_TOKENS = Option(
    read_count,
    Annotated[
        int | None,
        setting(
            None,
            "The most tokens in one reply, reasoning included. The budget leaves room for them.",
            "agent",
            ge=1,
            le=1_000_000,
        ),
    ],
)
RESPONSE_FORMAT = Option(
    _read_format,
    Annotated[
        Annotated[dict[str, Any], AfterValidator(lambda s: _read_format(s) and s)] | None,
        setting(None, "A JSON schema. The answer also comes as structured_response.", "ground"),
    ],
)


def sampling_of(options: Chosen) -> Sampling:
    return Sampling(options["temperature"], options["max_output_tokens"])


@dataclass(frozen=True)
class StructuredResponse(OptionPolicy):
    wanted: JsonFormat

    keys: ClassVar[Keys] = {"structured_response": Key(Annotated[dict[str, Any] | None, Latest])}

    @classmethod
    def chosen(cls, options: Chosen) -> Self | None:
        return cls(options["response_format"]) if options["response_format"] else None

    async def around_tool(
        self, step: Step, call: AnyCall, tool: BaseTool | None, run: RunCall
    ) -> CallOutcome:
        """A tool may not answer in the model's place, since its result has no structure."""
        return replace(await run(), is_answer=False)

    async def after_answer(self, step: Step) -> None:
        limits = (policy.limit(step) for policy in policies_of(step, "limit"))
        if step.read("stop_reason") == "filtered":
            return
        may_ask = not any(limit and limit.forbids_call for limit in limits)
        await structured_response(step, self.wanted, may_ask=may_ask)
