"""The database behind LangGraph's saver interface: guarded reading, staged writing, copying."""
