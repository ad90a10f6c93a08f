"""Finds the graph and the interpreter, starts the worker, and yields its events. Both faces act through it."""
