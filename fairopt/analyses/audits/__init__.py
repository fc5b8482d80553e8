"""Looking over an instance or a list: its rates, its firmness, and greedy beside the solver."""
