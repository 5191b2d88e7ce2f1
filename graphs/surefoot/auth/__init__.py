"""The path that a deployment names in `langgraph.json`: `surefoot.auth:auth`."""

from surefoot.serving.auth import auth, authenticate

__all__ = ["auth", "authenticate"]
