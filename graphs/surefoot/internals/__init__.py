"""Every use of a private name of LangGraph or LangChain, so that an upgrade checks one place."""
