"""What parity costs, and how the list moves with a tolerance, with alpha or with the policy."""
