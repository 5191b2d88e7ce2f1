"""Plumbing that every part uses: text, threads, and one body for sync and async callers."""
