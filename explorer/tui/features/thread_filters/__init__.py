"""Narrowing the thread list."""
