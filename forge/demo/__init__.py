"""Runs Forge on Tally's issues with the scripted model, leaving threads in every state worth looking at."""
