"""The problem, its rules, and a selection checked against them."""
