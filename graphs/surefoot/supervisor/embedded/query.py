"""The body of a request to an `Agent`'s routes."""

from typing import Annotated

from pydantic import BaseModel, Field, StrictInt, field_validator


class CompletionQuery(BaseModel):
    prompt: str
    thread_id: Annotated[str, Field(pattern=r"^[^\x00-\x1f]{1,200}$")] | StrictInt

    @field_validator("prompt")
    @classmethod
    def _says_something(cls, prompt: str) -> str:
        if not prompt.strip():
            raise ValueError("the prompt is empty")
        return prompt
