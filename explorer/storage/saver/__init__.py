"""Any live checkpointer, read through the public API of `BaseCheckpointSaver`. LangGraph is not imported."""
