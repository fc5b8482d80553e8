"""Spatial branch and bound over the levels of parity bands."""
