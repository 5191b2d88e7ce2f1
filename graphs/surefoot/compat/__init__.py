"""The loop behind the interfaces of LangGraph's and LangChain's own agents."""
