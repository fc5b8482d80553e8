"""A problem, the binary program that it makes, and a selection checked against it."""
