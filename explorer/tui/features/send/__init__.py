"""Sending a thread new input, and editing what the user said earlier."""
