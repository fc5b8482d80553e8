"""Results for people: on a terminal, in plots, and in a report."""
