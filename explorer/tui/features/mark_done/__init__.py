"""Supplying the result of a stuck task."""
