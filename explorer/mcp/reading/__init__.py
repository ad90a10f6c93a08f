"""The tools that only read. None of them loads the application's code."""
