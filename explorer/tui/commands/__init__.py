"""What each key does. `keys` names these functions, and each takes the main screen."""
