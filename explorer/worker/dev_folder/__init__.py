"""Reads the files of `langgraph dev`. Browsing and the worker share it, so it needs only the standard library."""
