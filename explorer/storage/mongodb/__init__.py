"""The collections of langgraph-checkpoint-mongodb, read with pymongo alone: the saver's constructor makes indexes."""

from explorer.errors import SetupProblem

try:
    import pymongo  # noqa: F401
except ImportError:
    raise SetupProblem(
        "MongoDB needs the `mongodb` extra. In forge-explorer's folder, run: pip install '.[mongodb]'"
    ) from None
