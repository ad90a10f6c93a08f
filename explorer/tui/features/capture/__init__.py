"""Keeps a step as a pytest test."""
