"""Rehearses and runs actions, in a process of its own and in the user's environment.

It needs only the standard library, LangGraph and one saver. It imports nothing else of the explorer, and
itself only by relative name, because the explorer need not be installed where it runs.
"""
