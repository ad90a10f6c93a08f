"""Erases whole threads. `plan` chooses and erases them, and `wiping` clears their bytes out of a SQLite file."""
