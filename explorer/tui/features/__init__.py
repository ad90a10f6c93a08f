"""One folder for each feature.

Its `commands.py` has a function for each of its keys, which `keys.py` lists. Its `views.py` has a function for each
of its tabs, which `tabs.py` lists. Both are imported on first use, so a feature adds nothing to start-up.
"""
