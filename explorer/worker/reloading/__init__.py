"""Keeps an application's libraries imported between actions, and makes sure that no outdated code runs."""
