"""The user's graph: loading it, and seeing a stored thread through it."""
