"""What the step that made a checkpoint did, in one line."""
