"""The call to HiGHS."""
