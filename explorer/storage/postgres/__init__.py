"""The tables of langgraph-checkpoint-postgres, in every layout since 2024."""

from explorer.errors import SetupProblem

try:
    import psycopg  # noqa: F401
except ImportError:
    raise SetupProblem(
        "Postgres needs the `postgres` extra. In forge-explorer's folder, run: pip install '.[postgres]'"
    ) from None
