"""Surefoot's loop for LangChain's `create_agent` and for deepagents."""

from surefoot.compat.middleware import ReliabilityMiddleware

__all__ = ["ReliabilityMiddleware"]
