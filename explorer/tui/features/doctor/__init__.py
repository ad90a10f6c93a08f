"""Findings, and their repair."""
