"""Stopping a run, and quitting."""
