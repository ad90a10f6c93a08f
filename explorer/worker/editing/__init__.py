"""Applies what the user typed to live Python values."""
