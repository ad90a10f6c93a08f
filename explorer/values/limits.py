"""Bounds on one decoded value, well above real use. What lies past them is cut off visibly."""

MAX_BYTES = 64 * 2**20
MAX_ITEMS = 1_000_000
MAX_DEPTH = 200
