"""A report on the selected thread, to copy or to save."""
