"""Forge, a small coding agent: given an issue and a repository, it plans, edits, tests and repairs."""
