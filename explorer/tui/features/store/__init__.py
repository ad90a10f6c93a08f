"""The long-term Store."""
