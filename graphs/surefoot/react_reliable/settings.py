"""The assistant settings of `react-reliable`."""

from typing import Annotated

from pydantic import Field

from surefoot.react_reliable.prompt import SYSTEM_PROMPT
from surefoot.serving.settings import AgentSettings, studio, system_prompt_field
from surefoot.tools.registry import OneOf, tool_names


class Settings(AgentSettings):
    """Settings of an assistant, or of one run."""

    system_prompt: str = system_prompt_field(SYSTEM_PROMPT)
    tools: list[Annotated[str, OneOf(tool_names)]] = Field(
        default=["get_current_time", "calculator", "web_search", "read_page"],
        max_length=128,
        description="The tools that the agent may use: Surefoot's and the deployment's. An MCP "
        "server's name stands for all of its tools.",
        json_schema_extra=studio("agent", "tools"),
    )
