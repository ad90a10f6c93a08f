"""Imports the user's code, which is often a script, without letting it run a graph or change a database."""
