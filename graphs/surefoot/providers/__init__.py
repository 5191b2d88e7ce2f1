"""Loading chat models, and all that is particular to one provider."""

from surefoot.providers.loading import load_chat_model, load_configured_model
from surefoot.providers.prepared import (
    AnyRunnable,
    PreparedModel,
    chat_model_in,
    prepare_model,
)

__all__ = [
    "AnyRunnable",
    "PreparedModel",
    "chat_model_in",
    "load_chat_model",
    "load_configured_model",
    "prepare_model",
]
