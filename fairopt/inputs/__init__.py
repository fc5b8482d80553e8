"""What users give: the values of settings, and a table read as numbers, labels and ids."""
