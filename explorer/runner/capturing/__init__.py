"""Keeps a recorded step as a pytest file and a data file."""
