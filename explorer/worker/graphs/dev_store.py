"""The long-term Store of `langgraph dev`, as a copy in memory."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from langgraph.store.base import BaseStore, GetOp, PutOp
from langgraph.store.memory import InMemoryStore

from ..dev_folder import files
from ..saving.devserver import read_table


class DevStore(BaseStore):
    """It is no `InMemoryStore` itself, since that would stand for a Store without the application's items."""

    def __init__(self, folder: Path, *, has_index: bool) -> None:
        self._memory = InMemoryStore()
        self.warnings = ["Searches of the dev server's Store are not ranked here."] if has_index else []
        left_out = []
        for (namespace, key), fields in read_table(files.ITEMS, folder).items():
            if fields is None:
                left_out.append("/".join((*namespace, key)))
                continue
            self._memory.batch([PutOp(namespace, key, fields["value"])])
            item: Any = self._memory.batch([GetOp(namespace, key)])[0]
            item.created_at, item.updated_at = fields["created_at"], fields["updated_at"]
        if left_out:
            others = f" and {len(left_out) - 1:,} more" if len(left_out) > 1 else ""
            self.warnings.append(f"The copy of the Store lacks {left_out[0]}{others}: pickled objects are not rebuilt.")

    def batch(self, ops: Iterable[Any]) -> list[Any]:
        return self._memory.batch(ops)

    async def abatch(self, ops: Iterable[Any]) -> list[Any]:
        return self._memory.batch(ops)
