"""Tavily's bare clients, which `langchain-tavily` has only in a private module."""

from langchain_tavily._utilities import TavilyExtractAPIWrapper, TavilySearchAPIWrapper

__all__ = ["TavilyExtractAPIWrapper", "TavilySearchAPIWrapper"]
