"""The kinds of rule. Each states itself as rows, and checks a selection exactly."""
