"""`surefoot doctor`."""
