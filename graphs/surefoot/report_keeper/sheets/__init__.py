"""Records as CSV, and the exports of other apps."""
