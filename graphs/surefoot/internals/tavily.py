"""Tavily's bare client, which `langchain-tavily` has only in a private module."""

from langchain_tavily._utilities import TavilySearchAPIWrapper

__all__ = ["TavilySearchAPIWrapper"]
