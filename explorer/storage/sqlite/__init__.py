"""The tables of langgraph-checkpoint-sqlite, and of LangGraph.js, in every layout since 2024."""
