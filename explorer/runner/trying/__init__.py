"""Tries today's code on recorded steps: one step in `session`, and a node's calls across threads in `batch`."""
