"""The assistant settings of `react-reliable`."""

from typing import Annotated

from pydantic import AfterValidator, Field, WithJsonSchema

from surefoot.loop.settings import AgentSettings, studio, system_prompt_field
from surefoot.react_reliable.prompt import SYSTEM_PROMPT
from surefoot.tools.registry import TOOL_NAMES, known_tool

ToolName = Annotated[
    str, AfterValidator(known_tool), WithJsonSchema({"type": "string", "enum": list(TOOL_NAMES)})
]


class Settings(AgentSettings):
    """Settings of an assistant, or of one run."""

    system_prompt: str = system_prompt_field(SYSTEM_PROMPT)
    tools: list[ToolName] = Field(
        default=["get_current_time", "calculator", "web_search"],
        max_length=128,
        description="The tools that the agent may use.",
        json_schema_extra=studio("agent", "tools"),
    )
