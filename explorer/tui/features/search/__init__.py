"""Searching for text."""
