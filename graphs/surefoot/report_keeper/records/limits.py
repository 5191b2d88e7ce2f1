"""What the keeper refuses, and the error that says so."""

MAX_REPORT_BYTES = 256 * 1024
MAX_OVERVIEW_BYTES = 8 * 1024 * 1024
MAX_SHEET_BYTES = 32 * 1024 * 1024
MAX_METRICS_A_DAY = 200
MAX_ENTRIES_A_DAY = 200
MAX_NAME_CHARS = 64
MAX_PROSE_CHARS = 8000


class RecordError(ValueError):
    """Input that cannot be used, or a write that cannot be made. The text names the cause."""


def quoted(text: str) -> str:
    """Quote and shorten someone's text for an error message."""
    return repr(text if len(text) <= 40 else text[:39] + "…")
