"""The best lottery over selections, by column generation with the solver as its pricing step."""
