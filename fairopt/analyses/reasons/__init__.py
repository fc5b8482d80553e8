"""Why each person has their outcome."""
