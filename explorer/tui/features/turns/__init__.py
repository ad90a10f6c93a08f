"""Folding the timeline, and jumping between its turns."""
