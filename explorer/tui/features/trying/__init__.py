"""Tries today's code on the selected step, or on a node's recorded calls."""
