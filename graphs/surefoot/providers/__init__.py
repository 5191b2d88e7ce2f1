"""Model clients: loading them, and a profile of what each provider accepts and means."""

from surefoot.providers.loading import load_chat_model, load_configured_model
from surefoot.providers.prepared import AnyRunnable, PreparedModel, prepare_model

__all__ = [
    "AnyRunnable",
    "PreparedModel",
    "load_chat_model",
    "load_configured_model",
    "prepare_model",
]
