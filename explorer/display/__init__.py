"""Histories and values as Rich text, for the commands and the screen alike."""
