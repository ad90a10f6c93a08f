"""An MCP server for coding assistants. `tools.py` lists the tools, and only `server.py` needs the SDK."""
