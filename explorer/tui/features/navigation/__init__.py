"""Moving between panes, steps and subgraphs."""
