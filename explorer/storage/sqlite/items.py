"""The tables of `SqliteStore`, LangGraph's long-term Store."""

from collections.abc import Callable, Sequence
from typing import Any

from explorer.storage.items import COLUMNS, ItemRow, PrefixBytes
from explorer.storage.store import MAX_ROW_BYTES

Query = Callable[[str, Sequence[object]], list[Any]]

_TEXTS = "typeof(prefix) = 'text' AND typeof(key) = 'text'"


class SqliteItems:
    def __init__(self, query: Query, *, has_expiry: bool) -> None:
        self._query, self._has_expiry = query, has_expiry

    def page(self, prefix: str, after: ItemRow | None, limit: int) -> list[ItemRow]:
        start = "(prefix, key) > (?3, ?4)" if after else "(prefix, key) >= (?3, ?4)"
        expiry = "expires_at" if self._has_expiry else "NULL"
        sql = f"""
        SELECT prefix, key, CASE WHEN length(value) <= {MAX_ROW_BYTES} THEN CAST(value AS BLOB) END,
            CAST(created_at AS TEXT), CAST(updated_at AS TEXT), CAST({expiry} AS TEXT)
        FROM store WHERE {start} AND {_within(prefix)} AND {_TEXTS} ORDER BY prefix, key LIMIT ?2
        """
        return list(map(ItemRow._make, self._query(sql, [prefix, limit, *(after[:2] if after else (prefix, ""))])))

    def sizes(self, prefix: str) -> list[PrefixBytes]:
        chosen = f"WHERE prefix >= ?1 AND {_within(prefix)} AND {_TEXTS} GROUP BY prefix"
        vectors = {}
        if "embedding" in _columns(self._query, "store_vectors"):
            vectors = dict(self._query(f"SELECT prefix, sum(length(embedding)) FROM store_vectors {chosen}", [prefix]))
        found = self._query(f"SELECT prefix, count(*), sum(length(CAST(value AS BLOB))) FROM store {chosen}", [prefix])
        return [PrefixBytes(name, count, size or 0, vectors.get(name) or 0) for name, count, size in found]


def find_items(query: Query) -> SqliteItems | None:
    columns = _columns(query, "store")
    return SqliteItems(query, has_expiry="expires_at" in columns) if columns >= COLUMNS else None


def _columns(query: Query, table: str) -> set[str]:
    return {name for (name,) in query("SELECT name FROM pragma_table_info(?)", [table])}


def _within(prefix: str) -> str:
    """With the lower bound, a range of the index: `/` follows `.`. The `+` keeps the planner to that one range."""
    return "prefix < ?1 || '/' AND (+prefix = ?1 OR +prefix >= ?1 || '.')" if prefix else "TRUE"
