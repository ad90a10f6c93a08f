"""Dialogs that several features use or extend."""
