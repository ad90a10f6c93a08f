"""What the rows mean: threads, tasks, status, branches, state, diff, blame and search."""
