"""Forking a thread with an edit."""
