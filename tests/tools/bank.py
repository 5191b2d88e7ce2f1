"""A payment that never returns, for tests that kill or cancel the run which makes it."""

import os
import time
from pathlib import Path

from langchain_core.tools import tool


@tool
def pay(book: str) -> str:
    """Pay, and note the payment in a file."""
    with Path(book).open("a") as file:
        file.write(f"{os.getpid()}\n")
    time.sleep(600)
    return "Paid."


pay.metadata = {"effect": "write", "timeout": None}
