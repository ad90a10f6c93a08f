"""The collections of langgraph-checkpoint-mongodb, read with pymongo alone: the saver's constructor makes indexes."""

from explorer.errors import SetupProblem
from explorer.installing import extra_command

try:
    import pymongo  # noqa: F401
except ImportError:
    raise SetupProblem(f"MongoDB needs the `mongodb` extra. Run: {extra_command('mongodb')}") from None
