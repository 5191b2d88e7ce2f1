"""The five policies for LangChain's `create_agent` and for deepagents."""

from surefoot.middleware.reliability import ReliabilityMiddleware

__all__ = ["ReliabilityMiddleware"]
