"""The long-term Store in the dev server's `store.pckl`."""

from bisect import bisect_right
from collections import defaultdict
from functools import cached_property
from itertools import islice
from typing import Any

import msgspec

from explorer.storage.devserver.folder import Folder
from explorer.storage.items import ItemRow, PrefixBytes
from explorer.worker.conventions import TYPE
from explorer.worker.dev_folder import files

_PICKLED = {"value": {TYPE: "pickled", "detail": "never loaded"}}


class DevServerItems:
    def __init__(self, folder: Folder) -> None:
        self._folder = folder

    @cached_property
    def _rows(self) -> list[ItemRow]:
        stored = self._folder.table(files.ITEMS)
        rows = (_row(".".join(namespace), key, fields or _PICKLED) for (namespace, key), fields in stored.items())
        return sorted(rows, key=_place)

    def page(self, prefix: str, after: ItemRow | None, limit: int) -> list[ItemRow]:
        start = bisect_right(self._rows, _place(after), key=_place) if after else 0
        return list(islice((row for row in self._rows[start:] if _is_within(row, prefix)), limit))

    def sizes(self, prefix: str) -> list[PrefixBytes]:
        found = defaultdict(list)
        for row in self._rows:
            if _is_within(row, prefix):
                found[row.prefix].append(len(row.data or b""))
        return [PrefixBytes(name, len(sizes), sum(sizes), 0) for name, sizes in found.items()]


def _place(row: ItemRow) -> tuple[str, str]:
    return row.prefix, row.key


def _is_within(row: ItemRow, prefix: str) -> bool:
    return not prefix or f"{row.prefix}.".startswith(f"{prefix}.")


def _row(prefix: str, key: str, fields: dict[str, Any]) -> ItemRow:
    created_at, updated_at = (str(fields[name]) if name in fields else None for name in ("created_at", "updated_at"))
    try:
        data = msgspec.json.encode(fields["value"])
    except (TypeError, ValueError):  # such as a tuple for a key
        data = msgspec.json.encode(_PICKLED["value"])
    return ItemRow(prefix, key, data, created_at, updated_at, None)
