"""A terminal debugger for LangGraph checkpoints."""
