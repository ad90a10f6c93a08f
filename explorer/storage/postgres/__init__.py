"""The tables of langgraph-checkpoint-postgres, in every layout since 2024."""

from explorer.errors import Refusal

try:
    import psycopg  # noqa: F401
except ImportError:
    raise Refusal("Postgres needs the `postgres` extra: pip install 'forge-explorer[postgres]'") from None
