"""Keeps the application's own savers from writing as it loads, and its Stores from being written before the run."""

import asyncio
import functools
import inspect
import threading
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.store.base import BaseStore, PutOp
from langgraph.store.memory import InMemoryStore

from .. import compat
from ..saving.forwarding import ForwardingSaver
from .user_code import user_code

Method = Callable[..., Any]

_SAVER_WRITES = ("setup", "put", "put_writes", "delete_thread", "delete_for_runs", "copy_thread", "prune")
_setups: dict[int, Callable[[], Any]] = {}
"""The `setup` calls that wait for the run, by the id of their Store."""
_setting_up = threading.RLock()


def guard() -> None:
    writes = (*_SAVER_WRITES, *(f"a{name}" for name in _SAVER_WRITES))
    skipped = dict.fromkeys(writes, _unless(_is_held))
    required = ("put", "aput", "put_writes", "aput_writes", "delete_thread", "adelete_thread")
    compat.wrap_in_subclasses(BaseCheckpointSaver, skipped, required=required, but=InMemorySaver)
    for_stores: dict[str, compat.Wrapper] = {
        "__init__": _kept_open,
        **dict.fromkeys(("setup", "asetup"), _put_off),
        **dict.fromkeys(("start_ttl_sweeper", "sweep_ttl"), _unless(_is_spared)),
        "batch": _batch,
        "abatch": _abatch,
    }
    compat.wrap_in_subclasses(BaseStore, for_stores, required=("batch", "abatch"), but=InMemoryStore)


def _is_held(saver: Any) -> bool:
    return user_code.is_loading or (user_code.is_trying and not isinstance(saver, ForwardingSaver))


def _unless(is_skipped: Callable[[Any], bool]) -> Callable[[Method], Method]:
    def wrapper(method: Method) -> Method:
        def call(self: Any, *arguments: Any, **options: Any) -> Any:
            return None if is_skipped(self) else method(self, *arguments, **options)

        async def acall(self: Any, *arguments: Any, **options: Any) -> Any:
            return None if is_skipped(self) else await method(self, *arguments, **options)

        return acall if inspect.iscoroutinefunction(method) else call

    return wrapper


def sqlite_path(store: Any) -> Path | None:
    return getattr(_raw_connection(store), "path", None)


def is_in_memory(store: Any) -> bool:
    return type(store) is InMemoryStore or getattr(_raw_connection(store), "path", "") is None


def _raw_connection(store: Any) -> Any:
    return compat.sqlite_connection(getattr(store, "conn", None))


def _is_spared(store: Any) -> bool:
    return not user_code.is_running and not is_in_memory(store)


def _kept_open(init: Method) -> Method:
    """A script's `with` block has ended by the time that the graph runs."""

    def call(self: Any, *arguments: Any, **options: Any) -> None:
        init(self, *arguments, **options)
        connection: Any = getattr(self, "conn", None)
        if user_code.is_loading and (close := getattr(connection, "close", None)):
            with suppress(AttributeError):
                is_async = inspect.iscoroutinefunction(close)
                connection.close = (lambda *_, **__: asyncio.sleep(0)) if is_async else lambda *_, **__: None

    return call


def _put_off(setup: Method) -> Method:
    def is_put_off(store: Any) -> bool:
        if is_spared := _is_spared(store):
            _setups[id(store)] = functools.partial(setup, store)
        return is_spared

    return _unless(is_put_off)(setup)


def _batch(batch: Method) -> Method:
    def call(self: Any, ops: Iterable[Any]) -> Any:
        if _is_spared(self):
            ops = list(ops)
            return _in_order(ops, batch(self, reads) if (reads := _reads(ops)) else [])
        with _setting_up:
            if (setup := _setups.get(id(self))) and not inspect.iscoroutinefunction(setup):
                _setups.pop(id(self))()
        return batch(self, ops)

    return call


def _abatch(abatch: Method) -> Method:
    async def call(self: Any, ops: Iterable[Any]) -> Any:
        if _is_spared(self):
            ops = list(ops)
            return _in_order(ops, await abatch(self, reads) if (reads := _reads(ops)) else [])
        if (setup := _setups.pop(id(self), None)) and inspect.isawaitable(begun := setup()):
            await begun
        return await abatch(self, ops)

    return call


def _reads(ops: list[Any]) -> list[Any]:
    reads = [op for op in ops if not isinstance(op, PutOp)]
    if len(reads) < len(ops):
        writer = "Your code writes to the Store as it loads" if user_code.is_loading else "A router writes to the Store"
        user_code.note(f"{writer}. That was left out.")
    return [op._replace(refresh_ttl=False) if hasattr(op, "refresh_ttl") else op for op in reads]


def _in_order(ops: list[Any], results: list[Any]) -> list[Any]:
    left = iter(results)
    return [None if isinstance(op, PutOp) else next(left) for op in ops]
