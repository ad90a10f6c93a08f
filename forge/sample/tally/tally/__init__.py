"""Adds up expenses by category."""
