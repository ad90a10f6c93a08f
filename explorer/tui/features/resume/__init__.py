"""Resuming one thread."""
