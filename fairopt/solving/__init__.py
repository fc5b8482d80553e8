"""Reducing a problem, solving it with HiGHS, and proving the answer."""
