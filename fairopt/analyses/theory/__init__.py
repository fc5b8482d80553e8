"""The continuous model of two groups."""
