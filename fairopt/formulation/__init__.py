"""The binary program in Pyomo."""
