"""Lists and key hints that the panes and dialogs are built from."""
