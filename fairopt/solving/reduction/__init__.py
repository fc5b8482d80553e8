"""Reductions: they let HiGHS solve a small model and still prove the optimum of the whole."""
