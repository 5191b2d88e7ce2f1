"""`surefoot trace --as-test`: a thread as a pytest file that replays it."""
