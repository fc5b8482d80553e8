"""The generated tests. docs/contributing.md says what they check, and how to run the long form."""
