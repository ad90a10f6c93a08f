"""Resuming every pending thread."""
