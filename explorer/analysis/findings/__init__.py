"""What is wrong with a thread, from its rows alone. `examine` runs the checks, and each other module holds a few."""
