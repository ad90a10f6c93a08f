"""The `.langgraph_api` folder of `langgraph dev`. It is never written to."""
