"""What can be worked out from histories: differences, blame, search, the graph's flow, and why a thread is stuck."""
