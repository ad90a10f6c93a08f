"""Works an action out in memory. No node runs here, and nothing is written."""
