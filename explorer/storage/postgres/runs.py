"""The tables in which the Agent Server and Aegra keep their runs, beside the checkpoints."""

from collections.abc import Sequence
from typing import Any

from explorer.storage.batches import batches
from explorer.storage.postgres.layout import Columns, Layout
from explorer.storage.postgres.server import Server
from explorer.storage.store import Key, ServerRun

_MAY_READ = "SELECT bool_and(has_table_privilege(name, 'SELECT')) FROM unnest(%(tables)s::text[]) name"


class Runs:
    """Releases differ in their columns, so a run is read as JSON, where a missing column is null."""

    def __init__(self, server: Server, table: str, columns: Columns) -> None:
        self._server, self._table = server, table
        self._has_column = "run_id" in columns["checkpoints"]
        self._newest = "created_at DESC" if "created_at" in columns[table] else "run_id DESC"
        thread = columns["thread"]
        metadata = next((f"t.{name}::jsonb" for name in ("metadata_json", "metadata") if name in thread), "NULL::jsonb")
        error = {"bytea": "t.error", None: "NULL::bytea"}.get(thread.get("error"), "convert_to(t.error::text, 'UTF8')")
        last = f"SELECT run_id FROM {table} l WHERE l.thread_id = r.thread_id ORDER BY {self._newest} LIMIT 1"
        # The Agent Server keeps only the error of a thread's last run, in the thread's row.
        self._select = f"""
        SELECT r.thread_id, r.run_id::text, j ->> 'status',
            coalesce({metadata} ->> 'graph_id', j #>> '{{kwargs,config,configurable,graph_id}}'),
            convert_to(coalesce(j -> 'context', j #> '{{kwargs,context}}')::text, 'UTF8'),
            coalesce(convert_to(j ->> 'error_message', 'UTF8'), CASE
                WHEN j ->> 'status' = 'error' AND r.run_id = ({last}) THEN {error}
            END)
        FROM {table} r JOIN thread t ON t.thread_id = r.thread_id, LATERAL (SELECT to_jsonb(r) AS j OFFSET 0) whole
        """

    def last(self, thread_ids: Sequence[str]) -> dict[str, ServerRun]:
        chosen = f"""SELECT DISTINCT ON (thread_id) run_id FROM {self._table} WHERE thread_id = ANY(%(ids)s)
        ORDER BY thread_id, {self._newest}"""
        sql = f"{self._select} WHERE r.run_id = ANY(ARRAY({chosen}))"
        found = (row for batch in batches(thread_ids) for row in self._server.look_up(sql, {"ids": list(batch)}))
        return {thread_id: ServerRun(*run) for thread_id, *run in found}

    def of_checkpoint(self, key: Key) -> ServerRun | None:
        run_id = f"coalesce({'run_id::text, ' * self._has_column} metadata ->> 'run_id')"
        place = "thread_id = %(id)s AND checkpoint_ns = %(ns)s AND checkpoint_id = %(checkpoint)s"
        sql = f"""{self._select} WHERE r.thread_id = %(id)s
        AND r.run_id::text = (SELECT {run_id} FROM checkpoints WHERE {place})"""
        rows: list[Any] = self._server.look_up(sql, dict(zip(("id", "ns", "checkpoint"), key, strict=True)))
        return ServerRun(*rows[0][1:]) if rows else None


def find_runs(server: Server, layout: Layout) -> Runs | None:
    """None if the tables are not there, or the role may read only the checkpoints."""
    table, columns = "runs" if layout.owner == "Aegra" else "run", layout.columns
    fits = "run_id" in columns[table] and all(
        columns[name].get("thread_id") == layout.thread_type for name in (table, "thread")
    )
    if layout.owner and fits and server.query(_MAY_READ, {"tables": [table, "thread"]}) == [(True,)]:
        return Runs(server, table, columns)
    return None
