"""LangGraph agents that keep going, or stop and say why."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from surefoot.compat.factory import create_react_agent as create_react_agent
    from surefoot.policies.budget import TokenBudgetConfig as TokenBudgetConfig
    from surefoot.policies.budget import fit_to_budget as fit_to_budget
    from surefoot.policies.grounding import GroundingConfig as GroundingConfig
    from surefoot.policies.once import idempotency_key as idempotency_key
    from surefoot.policies.reflection import ReflectionConfig as ReflectionConfig
    from surefoot.policies.reflection import assess_progress as assess_progress
    from surefoot.policies.trace import ReasoningStep as ReasoningStep
    from surefoot.policies.trace import add_reasoning_steps as add_reasoning_steps
    from surefoot.providers import load_chat_model as load_chat_model
    from surefoot.providers.known import classify_error as classify_error
    from surefoot.reliability.answer import check_answer as check_answer
    from surefoot.reliability.errors import ModelRequestError as ModelRequestError
    from surefoot.reliability.grounding import GroundingResult as GroundingResult
    from surefoot.reliability.grounding import GroundingStrategy as GroundingStrategy
    from surefoot.reliability.grounding import check_grounding as check_grounding
    from surefoot.reliability.history import repair_history as repair_history
    from surefoot.reliability.inbox import decide_approval as decide_approval
    from surefoot.reliability.inbox import waiting_approvals as waiting_approvals
    from surefoot.reliability.retry import ErrorHandlingConfig as ErrorHandlingConfig
    from surefoot.reliability.tokens import count_tokens as count_tokens
    from surefoot.serving.building import build_graph as build_graph
    from surefoot.supervisor.embedded.agent import Agent as Agent
    from surefoot.supervisor.embedded.checkpointer import (
        close_shared_checkpointer as close_shared_checkpointer,
    )
    from surefoot.supervisor.embedded.checkpointer import create_checkpointer as create_checkpointer
    from surefoot.supervisor.embedded.configuration import AgentConfiguration as AgentConfiguration
    from surefoot.supervisor.embedded.events import AIMessageEvent as AIMessageEvent
    from surefoot.supervisor.embedded.events import Event as Event
    from surefoot.supervisor.embedded.events import FinalStateEvent as FinalStateEvent
    from surefoot.supervisor.embedded.events import ToolResponseEvent as ToolResponseEvent
    from surefoot.supervisor.embedded.events import ToolUsageEvent as ToolUsageEvent
    from surefoot.supervisor.embedded.handoff_tool import make_handoff_tool as make_handoff_tool
    from surefoot.supervisor.embedded.outside_agent import OutsideAgent as OutsideAgent
    from surefoot.supervisor.embedded.query import CompletionQuery as CompletionQuery
    from surefoot.supervisor.embedded.shared_state import ABIAgentState as ABIAgentState
    from surefoot.supervisor.embedded.shared_state import AgentSharedState as AgentSharedState
    from surefoot.supervisor.embedded.turn import AgentInterrupted as AgentInterrupted

# Imported on first use: LangGraph takes seconds to load, and the command line may not need it.
_HOMES = {
    "ErrorHandlingConfig": "reliability.retry",
    "GroundingConfig": "policies.grounding",
    "GroundingResult": "reliability.grounding",
    "GroundingStrategy": "reliability.grounding",
    "ModelRequestError": "reliability.errors",
    "ReasoningStep": "policies.trace",
    "ReflectionConfig": "policies.reflection",
    "TokenBudgetConfig": "policies.budget",
    "add_reasoning_steps": "policies.trace",
    "assess_progress": "policies.reflection",
    "build_graph": "serving.building",
    "check_answer": "reliability.answer",
    "check_grounding": "reliability.grounding",
    "classify_error": "providers.known",
    "count_tokens": "reliability.tokens",
    "create_react_agent": "compat.factory",
    "decide_approval": "reliability.inbox",
    "fit_to_budget": "policies.budget",
    "idempotency_key": "policies.once",
    "load_chat_model": "providers",
    "repair_history": "reliability.history",
    "waiting_approvals": "reliability.inbox",
    "ABIAgentState": "supervisor.embedded.shared_state",
    "AIMessageEvent": "supervisor.embedded.events",
    "Agent": "supervisor.embedded.agent",
    "AgentConfiguration": "supervisor.embedded.configuration",
    "AgentInterrupted": "supervisor.embedded.turn",
    "AgentSharedState": "supervisor.embedded.shared_state",
    "CompletionQuery": "supervisor.embedded.query",
    "Event": "supervisor.embedded.events",
    "FinalStateEvent": "supervisor.embedded.events",
    "OutsideAgent": "supervisor.embedded.outside_agent",
    "ToolResponseEvent": "supervisor.embedded.events",
    "ToolUsageEvent": "supervisor.embedded.events",
    "close_shared_checkpointer": "supervisor.embedded.checkpointer",
    "create_checkpointer": "supervisor.embedded.checkpointer",
    "make_handoff_tool": "supervisor.embedded.handoff_tool",
}

if not TYPE_CHECKING:
    __all__ = list(_HOMES)

    def __getattr__(name: str) -> Any:
        if name not in _HOMES:
            raise AttributeError(f"module 'surefoot' has no attribute {name!r}")
        return getattr(import_module(f"surefoot.{_HOMES[name]}"), name)

    def __dir__() -> list[str]:
        return sorted(_HOMES)
