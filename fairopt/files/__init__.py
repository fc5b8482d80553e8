"""Instances and tables, as they are read from files and written to them."""
