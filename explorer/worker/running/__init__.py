"""Stores a rehearsed action and runs the graph from there."""
