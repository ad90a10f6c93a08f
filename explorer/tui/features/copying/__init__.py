"""Copying ids, values and paths."""
