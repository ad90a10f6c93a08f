"""Where the bytes are, pruning, and copying threads into new files."""
