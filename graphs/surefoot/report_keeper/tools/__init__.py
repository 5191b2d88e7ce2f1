"""The tools that the model calls, and the checks on what it passes them."""
