"""Answering the questions that `interrupt` asked."""
