"""The panes of the main screen, and the lists that they are built from."""
