"""Finding the steps that changed a value."""
