"""The tables of langgraph-checkpoint-postgres, in every layout since 2024."""

from explorer.errors import SetupProblem
from explorer.installing import extra_command

try:
    import psycopg  # noqa: F401
except ImportError:
    raise SetupProblem(f"Postgres needs the `postgres` extra. Run: {extra_command('postgres')}") from None
