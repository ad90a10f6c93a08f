"""The items of the long-term Store: listing, searching and sizing them."""

from collections.abc import Callable, Iterator
from datetime import UTC, datetime

import msgspec

from explorer.storage.items import ItemRow, ItemTable
from explorer.values.decode import decode
from explorer.values.model import Value

PAGE = 200


class Item(msgspec.Struct, gc=False):
    namespace: list[str]
    key: str
    value: Value
    updated_at: str | None
    created_at: str | None
    expires_at: str | None


class NamespaceSize(msgspec.Struct, gc=False):
    namespace: list[str]
    items: int
    bytes: int
    """Its own values as they are stored, with their embeddings."""
    embedding_bytes: int


class StoreSize(msgspec.Struct):
    items: int
    bytes: int
    namespaces: list[NamespaceSize]
    """Largest first."""


def read_items(table: ItemTable, prefix: str, text: str, tick: Callable[[], object]) -> Iterator[Item]:
    """`tick` is called before each page is read."""
    needle, after = text.casefold(), None
    while True:
        tick()
        rows = table.page(prefix, after, PAGE)
        for row in rows:
            if not needle or _mentions(row, needle):
                times = map(_in_utc, (row.updated_at, row.created_at, row.expires_at))
                yield Item(row.prefix.split("."), row.key, decode("json", row.data), *times)
        if len(rows) < PAGE:
            return
        after = rows[-1]


def measure_items(table: ItemTable, prefix: str = "") -> StoreSize:
    sizes = [
        NamespaceSize(row.prefix.split("."), row.items, row.values + row.embeddings, row.embeddings)
        for row in table.sizes(prefix)
    ]
    sizes.sort(key=lambda size: (-size.bytes, size.namespace))
    return StoreSize(sum(size.items for size in sizes), sum(size.bytes for size in sizes), sizes)


def _mentions(row: ItemRow, needle: str) -> bool:
    if needle in row.prefix.casefold() or needle in row.key.casefold():
        return True
    # Most values can be ruled out undecoded. An escape may hide a match.
    stored = (row.data or b"").decode(errors="replace")
    return ("\\" in stored or needle in stored.casefold()) and _holds(decode("json", row.data), needle)


def _holds(value: Value, needle: str) -> bool:
    if isinstance(value, dict):
        return any(_holds(key, needle) or _holds(item, needle) for key, item in value.items())
    if isinstance(value, list):
        return any(_holds(item, needle) for item in value)
    return needle in ("null" if value is None else str(value).casefold())


def _in_utc(stored: str | None) -> str | None:
    """SQLite's own times are in UTC, and do not say so."""
    try:
        moment = datetime.fromisoformat(stored or "")
    except ValueError:
        return stored
    return moment.replace(tzinfo=moment.tzinfo or UTC).astimezone(UTC).isoformat()
