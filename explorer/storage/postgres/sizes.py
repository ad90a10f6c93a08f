"""Measures rows as they are stored, after compression. No blob leaves the server."""

from collections.abc import Sequence
from typing import Any

from explorer.storage.maintenance import BlobKey, ChannelBytes, RowGroup
from explorer.storage.postgres.layout import Layout
from explorer.storage.postgres.rows import versions_of
from explorer.storage.postgres.server import Server

_CHOSEN = "thread_id = ANY(%(ids)s)"
_BLOB_BYTES = "coalesce(pg_column_size(blob), 0)"


class PostgresSizes:
    packs_values = False

    def __init__(self, server: Server, layout: Layout) -> None:
        self._server, self._layout = server, layout

    def on_disk(self) -> int:
        tables = "ARRAY['checkpoints', 'checkpoint_blobs', 'checkpoint_writes']::regclass[]"
        # A partitioned table's bytes are its partitions'.
        members = "SELECT t UNION SELECT relid FROM pg_partition_tree(t)"
        sql = f"SELECT sum(pg_total_relation_size(m)) FROM unnest({tables}) t, LATERAL ({members}) found(m)"
        return int(self._server.query(sql)[0][0])

    def row_groups(self, thread_ids: Sequence[str]) -> list[RowGroup]:
        version = "''" if self._layout.is_shallow else "version"
        sql = f"""
        SELECT thread_id, checkpoint_ns, min(kind), checkpoint_id::text, '', sum(size) FROM (
            SELECT thread_id, checkpoint_ns, checkpoint_id, 'checkpoint' AS kind,
                pg_column_size(checkpoint) + pg_column_size(metadata) AS size
            FROM {self._layout.checkpoints} c WHERE {_CHOSEN}
            UNION ALL
            SELECT thread_id, checkpoint_ns, checkpoint_id, 'writes', {_BLOB_BYTES}
            FROM checkpoint_writes WHERE {_CHOSEN}
        ) found GROUP BY thread_id, checkpoint_ns, checkpoint_id
        UNION ALL
        SELECT thread_id, checkpoint_ns, 'blob', channel, {version}, {_BLOB_BYTES}
        FROM checkpoint_blobs WHERE {_CHOSEN}
        """
        return [RowGroup(*row) for row in self._query(sql, thread_ids)]

    def threads_without_checkpoints(self) -> list[str]:
        # Under row-level security, a thread's checkpoints may only be hidden.
        sql = """
        SELECT thread_id FROM checkpoint_writes WHERE NOT row_security_active('checkpoints')
        UNION SELECT thread_id FROM checkpoint_blobs WHERE NOT row_security_active('checkpoints')
        EXCEPT SELECT thread_id FROM checkpoints
        """
        return [thread_id for (thread_id,) in self._server.query(sql)]

    def unnamed_blobs(self, thread_ids: Sequence[str]) -> set[BlobKey]:
        sql = f"""
        SELECT thread_id, checkpoint_ns, channel, version FROM checkpoint_blobs WHERE {_CHOSEN}
        EXCEPT SELECT thread_id, checkpoint_ns, key, value FROM checkpoints, {versions_of("checkpoint")} WHERE {_CHOSEN}
        """
        return set(self._query(sql, thread_ids))

    def values(self, thread_ids: Sequence[str]) -> list[ChannelBytes]:
        # An inline value is compressed along with its checkpoint, so it gets its share of what that takes.
        sql = f"""
        SELECT thread_id, channel, floor(sum(size))::bigint FROM (
            SELECT thread_id, channel, {_BLOB_BYTES} AS size FROM checkpoint_blobs WHERE {_CHOSEN}
            UNION ALL
            SELECT thread_id, key, octet_length(value::text) * share FROM (
                SELECT thread_id, checkpoint -> 'channel_values' AS inline,
                    least(pg_column_size(checkpoint)::float / octet_length(checkpoint::text), 1) AS share
                FROM checkpoints WHERE {_CHOSEN} AND jsonb_typeof(checkpoint -> 'channel_values') = 'object' OFFSET 0
            ) c, jsonb_each(inline)
        ) found GROUP BY 1, 2
        """
        return list(map(ChannelBytes._make, self._query(sql, thread_ids)))

    def writes(self, thread_ids: Sequence[str]) -> list[ChannelBytes]:
        sql = f"SELECT thread_id, channel, sum({_BLOB_BYTES}) FROM checkpoint_writes WHERE {_CHOSEN} GROUP BY 1, 2"
        return list(map(ChannelBytes._make, self._query(sql, thread_ids)))

    def _query(self, sql: str, thread_ids: Sequence[str]) -> list[Any]:
        return self._server.look_up(sql, {"ids": list(thread_ids)})
