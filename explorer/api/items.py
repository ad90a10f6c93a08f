"""LangGraph's long-term Store, where an application keeps what outlives a thread."""

from collections.abc import Callable, Iterator, Sequence

from msgspec.structs import asdict

from explorer.analysis.items import PAGE, Item, StoreSize, measure_items, read_items
from explorer.errors import BadInput, NotFound
from explorer.storage.store import Store
from explorer.values.plain import to_json

__all__ = ["PAGE", "Item", "LongTermStore", "Namespace", "StoreSize", "item_document"]

Namespace = str | Sequence[str]
"""Its labels, or one text with dots or slashes between them. It includes the namespaces inside it."""


class LongTermStore:
    def __init__(self, store: Store) -> None:
        if (table := store.item_table()) is None:
            raise NotFound(
                f"No long-term Store can be read in {store.name}."
                " Open the file of the application's SqliteStore, or the URL of its PostgresStore or MongoDBStore."
            )
        self._table = table

    def items(
        self, namespace: Namespace = (), *, search: str = "", tick: Callable[[], object] = lambda: None
    ) -> Iterator[Item]:
        """By namespace and key, and read as they are asked for. `tick` is called between pages, and may raise.

        `search` keeps those with that text in their namespace, key or value, ignoring case.
        """
        return read_items(self._table, self._prefix(namespace), search, tick)

    def size(self, namespace: Namespace = ()) -> StoreSize:
        return measure_items(self._table, self._prefix(namespace))

    def _prefix(self, namespace: Namespace) -> str:
        prefix = namespace if isinstance(namespace, str) else ".".join(namespace)
        if "\0" in prefix or prefix != prefix.encode(errors="replace").decode():
            raise BadInput("The namespace is not valid text.")
        # A label may hold a slash, so that reading comes first.
        if isinstance(namespace, str) and "/" in prefix and not self._table.page(prefix, None, 1):
            prefix = prefix.replace("/", ".")
        return prefix.strip(".")


def item_document(item: Item) -> dict[str, object]:
    return asdict(item) | {"value": to_json(item.value)}
