"""Keeps what a try writes to any long-term Store in memory. Reads see the real Store with those writes on top."""

import inspect
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from langgraph.store.base import BaseStore, GetOp, ListNamespacesOp, PutOp, SearchOp
from langgraph.store.memory import InMemoryStore

from .. import compat
from ..compat import Function

_ALL = 1_000_000


class _Memory(InMemoryStore):
    __slots__ = ()


class _Layer:
    """The writes to one Store."""

    def __init__(self) -> None:
        self._memory = _Memory()
        self.written: set[tuple[tuple[str, ...], str]] = set()

    def read_for(self, op: Any) -> Any:
        """What to ask the real Store, or None. Even a read could write, by extending an item's life."""
        if isinstance(op, PutOp):
            return None
        if hasattr(op, "refresh_ttl"):
            op = op._replace(refresh_ttl=False)
        if isinstance(op, GetOp) or not self.written:
            return op
        return op._replace(offset=0, limit=op.offset + op.limit + len(self.written))

    def answer(self, op: Any, stored: Any) -> Any:
        if isinstance(op, PutOp):
            self.written.add((tuple(op.namespace), op.key))
            return self._memory.batch([op._replace(index=False, ttl=None)])[0]
        if isinstance(op, GetOp):
            return self._memory.batch([op])[0] if (tuple(op.namespace), op.key) in self.written else stored
        if not self.written:
            return stored
        own: Any = self._memory.batch([op._replace(offset=0, limit=_ALL)])[0]
        if isinstance(op, SearchOp):
            found = [*own, *(item for item in stored if (tuple(item.namespace), item.key) not in self.written)]
        else:
            assert isinstance(op, ListNamespacesOp)
            found = sorted({*own, *map(tuple, stored)})
        return found[op.offset : op.offset + op.limit]


class Overlay:
    """It works on the classes, since a node may use a Store that it imports and not the one that it is given."""

    def __init__(self) -> None:
        self._layers: dict[int, tuple[BaseStore, _Layer]] = {}

    @property
    def writes(self) -> int:
        return sum(len(layer.written) for _, layer in self._layers.values())

    @contextmanager
    def covering(self) -> Iterator[None]:
        with ExitStack() as patches:
            for kind in compat.subclasses(BaseStore):
                for name, wrapper in (("batch", self._batch), ("abatch", self._abatch)):
                    if inspect.isfunction(method := vars(kind).get(name)):
                        patches.enter_context(compat.patched(kind, name, wrapper(method)))
            yield

    def _layer(self, store: BaseStore) -> _Layer:
        return self._layers.setdefault(id(store), (store, _Layer()))[1]

    def _batch(self, batch: Function) -> Function:
        def call(store: BaseStore, ops: Iterable[Any]) -> Any:
            if isinstance(store, _Memory):
                return batch(store, ops)
            layer, answers = self._layer(store), []
            for op in ops:
                read = layer.read_for(op)
                answers.append(layer.answer(op, read and batch(store, [read])[0]))
            return answers

        return call

    def _abatch(self, abatch: Function) -> Function:
        async def call(store: BaseStore, ops: Iterable[Any]) -> Any:
            layer, answers = self._layer(store), []
            for op in ops:
                read = layer.read_for(op)
                answers.append(layer.answer(op, read and (await abatch(store, [read]))[0]))
            return answers

        return call
