"""Size, export and prune."""
