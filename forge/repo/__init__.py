"""Reading the user's repository and laying edits over it. Nothing here writes to it."""
