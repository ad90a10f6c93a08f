"""What a step stored: its tasks, state, diff, messages, writes, graph and metadata."""
