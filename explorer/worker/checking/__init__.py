"""Says what today's code would make of stored threads. No node runs, and nothing is written."""
