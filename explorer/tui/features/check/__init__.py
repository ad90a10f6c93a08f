"""What today's code would make of the listed threads."""
