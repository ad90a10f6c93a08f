"""An Agent Server (`langgraph dev`, Aegra, a deployment), read through its HTTP API."""
