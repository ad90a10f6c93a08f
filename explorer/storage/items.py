"""The `store` table of LangGraph's long-term Store, as a backend hands it over."""

from typing import NamedTuple, Protocol

COLUMNS = frozenset({"prefix", "key", "value", "created_at", "updated_at"})
"""Those that every release has. `expires_at` came later."""


class ItemRow(NamedTuple):
    prefix: str
    """The namespace, joined by dots. A label cannot hold one."""
    key: str
    data: bytes | None
    """JSON, or None if it is too large to read."""
    created_at: str | None
    updated_at: str | None
    expires_at: str | None


class PrefixBytes(NamedTuple):
    prefix: str
    items: int
    values: int
    embeddings: int


class ItemTable(Protocol):
    """A `prefix` chooses that namespace and those inside it. An empty one chooses all."""

    def page(self, prefix: str, after: ItemRow | None, limit: int) -> list[ItemRow]:
        """In the order of the primary key, so that a late page costs no more than the first."""

    def sizes(self, prefix: str) -> list[PrefixBytes]: ...
