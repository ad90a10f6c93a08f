"""Starting a new branch by replay, and going back to an old one."""
