"""Actions through an Agent Server's API. The server runs the graph, so no worker starts and no code is imported."""
