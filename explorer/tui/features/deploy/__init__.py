"""Carrying threads over a deploy."""
