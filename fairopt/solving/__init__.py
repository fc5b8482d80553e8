"""The solver. Start at optimize.py; docs/proof.md explains why each step is valid."""
