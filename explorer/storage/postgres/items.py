"""The tables of `PostgresStore`, LangGraph's long-term Store."""

import re
from collections.abc import Collection, Iterator, Sequence

from explorer.errors import Advice
from explorer.storage.items import COLUMNS, ItemRow, PrefixBytes
from explorer.storage.postgres.layout import columns_of
from explorer.storage.postgres.server import Server
from explorer.storage.store import MAX_ROW_BYTES, Capability, CheckpointRow, Span, Store, ThreadKey

_WITHIN = "(%(prefix)s = '' OR prefix = %(prefix)s OR prefix LIKE %(inside)s)"


class PostgresItems:
    def __init__(self, server: Server, *, has_expiry: bool, has_vectors: bool) -> None:
        self._server, self._has_expiry, self._has_vectors = server, has_expiry, has_vectors

    def page(self, prefix: str, after: ItemRow | None, limit: int) -> list[ItemRow]:
        sql = f"""
        SELECT prefix, key, CASE WHEN octet_length(data) <= {MAX_ROW_BYTES} THEN data END,
            to_json(created_at), to_json(updated_at), to_json({"expires_at" if self._has_expiry else "NULL::text"})
        FROM (
            SELECT * FROM store WHERE {_WITHIN} {"AND (prefix, key) > (%(after)s, %(key)s)" if after else ""}
            ORDER BY prefix, key LIMIT {limit:d}
        ) s, LATERAL (SELECT convert_to(value::text, 'UTF8') AS data OFFSET 0) d ORDER BY prefix, key
        """
        start = {"after": after.prefix, "key": after.key} if after else {}
        return list(map(ItemRow._make, self._server.query(sql, _chosen(prefix) | start)))

    def sizes(self, prefix: str) -> list[PrefixBytes]:
        def total(table: str, column: str) -> str:
            return f"SELECT prefix, count(*), sum(pg_column_size({column})) FROM {table} WHERE {_WITHIN} GROUP BY 1"

        found = self._server.query(total("store_vectors", "embedding"), _chosen(prefix)) if self._has_vectors else []
        vectors = {name: size for name, _, size in found}
        found = self._server.query(total("store", "value"), _chosen(prefix))
        return [PrefixBytes(name, count, size or 0, vectors.get(name) or 0) for name, count, size in found]


def find_items(server: Server) -> PostgresItems | None:
    columns = columns_of(server, ["store", "store_vectors"])
    if not columns["store"].keys() >= COLUMNS:
        return None
    has_vectors = "embedding" in columns["store_vectors"]
    return PostgresItems(server, has_expiry="expires_at" in columns["store"], has_vectors=has_vectors)


def _chosen(prefix: str) -> dict[str, str]:
    return {"prefix": prefix, "inside": re.sub(r"[\\%_]", r"\\\g<0>", prefix) + ".%"}


class ItemsOnly(Store):
    """A database with a long-term Store and no checkpoint tables. It has no threads."""

    kind = "postgres"
    capabilities = frozenset({Capability.ROWS})

    def __init__(self, server: Server) -> None:
        self._server, self.name, self.location = server, server.name, server.url

    def way_forward(self, capability: Capability) -> Advice:
        return Advice("It holds a long-term Store and no checkpoint tables. Open the checkpointer's database.")

    def item_table(self) -> PostgresItems | None:
        return find_items(self._server)

    def thread_keys(self, among: Collection[str] | Span | None = None) -> list[ThreadKey]:
        return []

    def heads(self, threads: Sequence[ThreadKey]) -> Iterator[CheckpointRow]:
        return iter(())

    def namespaces(self, thread_id: str) -> dict[str, int]:
        return {}

    def checkpoint_ids(self, thread_id: str, ns: str) -> list[str]:
        return []

    def scan(self, thread_ids: Sequence[str]) -> Iterator[CheckpointRow]:
        return iter(())

    def run_metadata(self, thread_ids: Sequence[str], *, thorough: bool = False) -> Iterator[tuple[str, bytes]]:
        return iter(())

    def watch(self) -> "ItemsOnly":
        return self

    def poll(self) -> Collection[str]:
        return ()

    def close(self) -> None:
        self._server.close()
