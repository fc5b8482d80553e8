"""A programme's rounds: making the next, loading the one in force, and verifying them all."""
