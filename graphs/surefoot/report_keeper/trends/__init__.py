"""The arithmetic, in exact decimals. A day without a record is never a zero."""
