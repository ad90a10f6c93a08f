"""Stored blobs as inert values: nothing that a blob names is ever imported or called."""
