"""Stats of the selected thread, or of the listed ones."""
