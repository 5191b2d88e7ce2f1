"""The one agent loop. Start at `turn.py`, which has the whole path of a turn."""
