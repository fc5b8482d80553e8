"""Choices, objectives, rankings and rates: arithmetic that knows nothing of tables or solvers."""
