"""`surefoot assistants`."""
