"""Welfare, merit and rates: arithmetic that knows nothing of tables, rules or solvers."""
