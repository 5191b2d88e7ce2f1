"""Answering a question about the records: its dates, its filters, and the exact figures."""
