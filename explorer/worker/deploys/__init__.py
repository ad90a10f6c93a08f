"""Carries a thread over a change of its graph. `graphs/fit.py` says what has changed."""
