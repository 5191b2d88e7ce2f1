"""`surefoot trace`."""
