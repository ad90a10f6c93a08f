"""The long-term Store behind the server's `/store` routes."""

from bisect import bisect_right
from collections.abc import Iterator
from itertools import count, islice

import msgspec

from explorer.storage.items import ItemRow, PrefixBytes
from explorer.storage.server.client import Client

_PAGE = 200


class _Item(msgspec.Struct):
    namespace: list[str]
    key: str
    value: msgspec.Raw
    created_at: str | None = None
    updated_at: str | None = None


class _Items(msgspec.Struct):
    items: list[_Item]


class ServerItems:
    """The API pages by offset, in an order of its own, so a namespace is read whole to be put in the order of keys."""

    def __init__(self, client: Client) -> None:
        self._client = client
        self._sorted: dict[str, list[ItemRow]] = {}

    def page(self, prefix: str, after: ItemRow | None, limit: int) -> list[ItemRow]:
        rows = self._sorted.get(prefix) if after else None
        if rows is None:
            rows = sorted({_place(row): row for row in self._rows(prefix)}.values(), key=_place)
            self._sorted = {prefix: rows}
        start = bisect_right(rows, _place(after), key=_place) if after else 0
        return list(islice(rows, start, start + limit))

    def sizes(self, prefix: str) -> list[PrefixBytes]:
        found: dict[str, PrefixBytes] = {}
        for row in self._rows(prefix):
            _, items, size, _ = found.get(row.prefix, ("", 0, 0, 0))
            found[row.prefix] = PrefixBytes(row.prefix, items + 1, size + len(row.data or b""), 0)
        return list(found.values())

    def _rows(self, prefix: str) -> Iterator[ItemRow]:
        labels = prefix.split(".") if prefix else []
        for offset in count(0, _PAGE):
            # Without `refresh_ttl`, looking at an item would put off its expiry.
            found = self._client.post(
                "/store/items/search", _Items, namespace_prefix=labels, limit=_PAGE, offset=offset, refresh_ttl=False
            ).items
            for item in found:
                yield ItemRow(
                    ".".join(item.namespace), item.key, bytes(item.value), item.created_at, item.updated_at, None
                )
            if len(found) < _PAGE:
                return


def _place(row: ItemRow) -> tuple[str, str]:
    return row.prefix, row.key
