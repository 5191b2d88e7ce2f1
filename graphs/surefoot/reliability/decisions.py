"""What a person can say about a waiting call, in the form of LangChain's human-in-the-loop."""

from typing import Annotated, Any, Literal, NotRequired

from pydantic import Discriminator
from typing_extensions import TypedDict


class ApproveDecision(TypedDict):
    type: Literal["approve"]


class EditedCall(TypedDict):
    name: str
    args: dict[str, Any]


class EditDecision(TypedDict):
    type: Literal["edit"]
    edited_action: EditedCall


class RejectDecision(TypedDict):
    type: Literal["reject"]
    message: NotRequired[str | None]


Decision = Annotated[ApproveDecision | EditDecision | RejectDecision, Discriminator("type")]


def fitting(tool: str, decision: Decision) -> Decision:
    if decision["type"] == "edit" and decision["edited_action"]["name"] != tool:
        raise ValueError(f"an edit may change the arguments of {tool}, not the tool")
    return decision
