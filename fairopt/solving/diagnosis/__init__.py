"""When no selection meets the rules: which of them conflict, and the least that must give."""
