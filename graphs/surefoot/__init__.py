"""LangGraph agents that keep going, or stop and say why."""
