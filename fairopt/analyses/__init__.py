"""The questions that people ask of a selection."""
