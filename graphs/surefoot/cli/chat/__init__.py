"""`surefoot chat`."""
