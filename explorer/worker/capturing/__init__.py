"""Turns a staged try into the data of a test, and runs the step from that data inside pytest."""
