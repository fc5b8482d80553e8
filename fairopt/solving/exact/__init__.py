"""Exact answers from a solver that has tolerances and sees about ten digits."""
