"""The policies. Each takes messages and settings and returns a decision; none knows a graph."""
