"""The body of a request to an `Agent`'s routes."""

from typing import Annotated, Literal

from pydantic import BaseModel, Field, JsonValue, StrictInt, field_validator

_ThreadId = Annotated[str, Field(pattern=r"^[^\x00-\x1f]{1,200}$")] | StrictInt


class CompletionQuery(BaseModel):
    prompt: str
    thread_id: _ThreadId

    @field_validator("prompt")
    @classmethod
    def _says_something(cls, prompt: str) -> str:
        if not prompt.strip():
            raise ValueError("the prompt is empty")
        return prompt


class ResumeQuery(BaseModel):
    """The answer to an interrupt, which takes the place of a prompt."""

    resume: JsonValue
    thread_id: _ThreadId
    prompt: Literal[""] | None = None

    @field_validator("resume")
    @classmethod
    def _says_something(cls, resume: JsonValue) -> JsonValue:
        if resume is None or resume == {}:
            raise ValueError("the answer is empty")
        return resume
