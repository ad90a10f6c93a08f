"""Maps each layout of the tables onto today's, so that every query is written once."""

from typing import NamedTuple

from explorer.errors import CannotRead
from explorer.storage.postgres.server import Server

_NEEDED = {
    "checkpoints": {"thread_id", "checkpoint_ns", "checkpoint", "metadata"},
    "checkpoint_blobs": {"thread_id", "checkpoint_ns", "channel", "type", "blob"},
    "checkpoint_writes": {"thread_id", "checkpoint_ns", "checkpoint_id", "task_id", "idx", "channel", "type", "blob"},
}
_COLUMNS = """
SELECT name, (
    SELECT json_object_agg(attname, atttypid::regtype::text) FROM pg_attribute
    WHERE attrelid = to_regclass(name) AND attnum > 0 AND NOT attisdropped
) FROM unnest(%(tables)s::text[]) name
"""
_SCHEMAS = "SELECT schemaname::text FROM pg_tables WHERE tablename = 'checkpoint_blobs' ORDER BY 1 LIMIT 5"
_SHALLOW = """(
    SELECT xmin, thread_id, checkpoint_ns, coalesce(checkpoint ->> 'id', '') AS checkpoint_id,
        NULL::text AS parent_checkpoint_id, checkpoint, metadata
    FROM checkpoints
)"""


Columns = dict[str, dict[str, str]]


class Layout(NamedTuple):
    is_shallow: bool
    """The shallow saver keeps one checkpoint for each namespace, and one blob for each channel."""
    task_path: str
    """An expression on `checkpoint_writes w`."""
    thread_type: str
    checkpoint_type: str
    """The SQL types of the two ids. A parameter is cast to them, since a cast of the column would hide its index."""
    owner: str | None
    """The server whose database this is."""
    columns: Columns

    @property
    def checkpoints(self) -> str:
        return _SHALLOW if self.is_shallow else "checkpoints"


class NoCheckpointTables(CannotRead):
    pass


def columns_of(server: Server, tables: list[str]) -> Columns:
    """Each table's columns with their types. A missing table has none."""
    return {table: columns or {} for table, columns in server.query(_COLUMNS, {"tables": tables})}


def read_layout(server: Server) -> Layout:
    columns = columns_of(server, [*_NEEDED, "thread", "run", "runs"])
    if not columns["checkpoint_blobs"]:
        raise NoCheckpointTables(f"{server.name} has no LangGraph checkpoint tables. {_where_else(server)}")
    for table, needed in _NEEDED.items():
        if missing := needed - set(columns[table]):
            cause = f"{table} has no column {min(missing)}" if columns[table] else f"it has no table {table}"
            raise CannotRead(f"{server.name} does not hold the tables of langgraph-checkpoint-postgres: {cause}.")
    has_path = "task_path" in columns["checkpoint_writes"]
    ids = ("uuid" if columns["checkpoints"].get(name) == "uuid" else "text" for name in ("thread_id", "checkpoint_id"))
    is_shallow = "checkpoint_id" not in columns["checkpoints"]
    return Layout(is_shallow, "w.task_path" if has_path else "''::text", next(ids), next(ids), _owner(columns), columns)


def _owner(columns: Columns) -> str | None:
    if columns["checkpoints"]["thread_id"] == "uuid":
        return "the Agent Server"
    # Aegra uses the saver's own tables, and adds these.
    is_aegra = "metadata_json" in columns["thread"] and {"run_id", "error_message"} <= columns["runs"].keys()
    return "Aegra" if is_aegra else None


def _where_else(server: Server) -> str:
    if schemas := [name for (name,) in server.query(_SCHEMAS)]:
        return (
            f"They are in the schema {', '.join(schemas)}: add ?options=-csearch_path%3D{schemas[0]} to the URL,"
            " as a role with USAGE on it."
        )
    return "Check the database's name, or let the application call its saver's setup()."
