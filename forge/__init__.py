"""Forge, a small coding agent."""
