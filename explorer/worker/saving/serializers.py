"""LangGraph's serializer imports and calls whatever a blob names. One wrapper limits that, and one avoids it."""

import collections
import copy
import dataclasses
import datetime
import decimal
import enum
import ipaddress
import json
import pathlib
import sys
import uuid
import zoneinfo
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import ormsgpack
from langgraph.checkpoint.serde.base import SerializerProtocol
from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer
from langgraph.store.base import Item
from langgraph.types import Send

from .. import compat
from ..errors import Refused
from ..scripts.names import ModuleNames
from .content import content, keep, losses, pack, read, unpack
from .data_pickles import load_data
from .encrypting import decrypt, with_key

_STANDARD = {
    "builtins": {"set", "frozenset"},
    "collections": {"deque"},
    "datetime": {"datetime", "date", "time", "timedelta", "timezone"},
    "decimal": {"Decimal"},
    "langchain_core.documents.base": {"Document"},
    "re": {"compile"},
    "uuid": {"UUID"},
    "zoneinfo": {"ZoneInfo"},
    "langgraph.types": {"Send"},
    "langgraph.store.base": {"Item", "SearchItem"},
}
_STANDARD_BASES = (
    *(set, frozenset, collections.deque, decimal.Decimal, uuid.UUID, zoneinfo.ZoneInfo, Item, Send),
    *(datetime.date, datetime.time, datetime.timedelta),
)
"""LangGraph stores a subclass of these, such as pandas.Timestamp, under the subclass's own name."""
_VALUE_BASES = (
    enum.Enum,
    pathlib.PurePath,
    ipaddress.IPv4Address,
    ipaddress.IPv6Address,
    ipaddress.IPv4Network,
    ipaddress.IPv6Network,
)
_VALUE_METHODS = ("model_dump", "__fields__", "_asdict", "get_secret_value")


def data_class(module: str, name: str) -> Any:
    """The class of stored data by that name, if the graph's own code has imported it."""
    found = getattr(sys.modules.get(module), name, None)
    holds_data = isinstance(found, type) and (
        dataclasses.is_dataclass(found)
        or issubclass(found, _VALUE_BASES)
        or any(hasattr(found, method) for method in _VALUE_METHODS)
    )
    return found if holds_data else None


def is_gone(module: str, name: str) -> bool:
    return name not in _STANDARD.get(module, ()) and not hasattr(sys.modules.get(module), name)


class CheckedSerializer(SerializerProtocol):
    """Loads only classes of data that are imported already, and notices what loading loses."""

    def __init__(self, inner: SerializerProtocol, names: ModuleNames) -> None:
        self.inner = inner
        self.names = names
        self.losses: list[str] | None = []
        """Set this to None to stop looking for them."""
        self.gone: dict[tuple[str, str], list[str]] | None = {}
        """The classes that could not be found, with their fields. They load as plain data, unless this is None."""
        self._checked: set[int] = set()
        self.takes_data_pickles = False
        """Whether a pickle of data is loaded although the graph's serializer loads none."""

    def pickle_as_the_server_does(self) -> None:
        """`langgraph dev` pickles what msgpack cannot hold, whatever the graph's checkpointer."""
        if getattr(self.inner, "pickle_fallback", True) is False:
            self.inner, self.takes_data_pickles = copy.copy(self.inner), True
            vars(self.inner)["pickle_fallback"] = True

    def forget(self) -> None:
        self.losses, self.gone, self._checked = [], {}, set()

    @contextmanager
    def glancing(self) -> Iterator[None]:
        """For a checkpoint whose values go nowhere, so that what they lose does not count."""
        kept = self.losses, self.gone, self._checked
        self.losses, self.gone, self._checked = None, {}, set(self._checked)
        try:
            yield
        finally:
            self.losses, self.gone, self._checked = kept

    def dumps_typed(self, obj: Any) -> tuple[str, bytes]:
        return self.inner.dumps_typed(obj)

    def loads_typed(self, data: tuple[str, bytes]) -> Any:
        kind, blob = data[0], bytes(data[1] or b"")
        if hash(blob) in self._checked and not kind.startswith("pickle"):
            return self.inner.loads_typed(data)
        plain_kind, plain = self.decrypted(kind, blob)
        if plain_kind == "pickle" and self.takes_data_pickles:
            self.pickle_as_the_server_does()
            return load_data(plain, self._is_pickled_data)
        stored, lacks_class = self._inspect(plain_kind, plain)
        if lacks_class:
            return self.inner.loads_typed((plain_kind, self._without_gone(plain)))
        value = self.inner.loads_typed(data)
        if self.losses is not None:
            if stored is not None:
                self.losses += losses(stored, content(value))
            elif kind == "json":
                self.losses += _unrevived(value)
        self._checked.add(hash(blob))
        return value

    def _is_pickled_data(self, module: str, name: str) -> bool:
        self.names.notice(module)
        return name in _STANDARD.get(module, ()) or _is_data(module, name)

    def _without_gone(self, blob: bytes) -> bytes:
        def extension(code: int, payload: bytes) -> Any:
            parts = unpack(payload, extension)
            if code < compat.ARRAY and self.gone is not None and is_gone(*parts[:2]):
                self.gone[parts[0], parts[1]] = list(parts[2]) if isinstance(parts[2], dict) else []
                return parts[2]
            return ormsgpack.Ext(code, pack(parts))

        return pack(unpack(blob, extension))

    @property
    def cipher(self) -> Any:
        return getattr(self.inner, "cipher", None)

    def decrypted(self, kind: str, blob: bytes) -> tuple[str, bytes]:
        """Once it has met an encrypted blob, it encrypts all that it dumps."""
        plain_kind, _, cipher_name = kind.partition("+")
        if not cipher_name:
            return kind, blob
        if not self.cipher:
            self.inner = with_key(self.inner, kind)
        return plain_kind, decrypt(self.cipher, cipher_name, blob)

    def _inspect(self, kind: str, blob: bytes) -> tuple[Any, bool]:
        """What the blob holds, and whether a class of it is gone."""
        if kind != "msgpack":
            return None, False
        lacks_class = False
        callables: set[tuple[str, str, str | None]] = set()
        stored = read(blob, callables)
        for module, name, method in sorted(callables, key=str):
            if method == "fromisoformat" and compat.blocks_methods():
                continue  # any class but datetime itself loads as its text, with nothing imported
            self.names.notice(module)
            if self.gone is not None and is_gone(module, name):
                lacks_class = True
                continue
            # LangGraph itself loads a class that its module lacks as plain data.
            is_plain = module in sys.modules and is_gone(module, name)
            allowed = is_plain or name in _STANDARD.get(module, ()) or _is_data(module, name)
            if not allowed or method not in (None, "fromisoformat"):
                raise Refused(
                    f"the thread holds a {module}.{name}, which is not a data class that the graph's code imports. "
                    "A module that only the database names is never imported, so import it in the graph's module"
                )
        return stored, lacks_class


def _is_data(module: str, name: str) -> bool:
    found = getattr(sys.modules.get(module), name, None)
    return bool(data_class(module, name)) or (isinstance(found, type) and issubclass(found, _STANDARD_BASES))


def _unrevived(value: Any) -> list[str]:
    """The objects of an old JSON blob that stayed the dicts that describe them."""
    if isinstance(value, dict) and "lc" in value and value.get("type") == "constructor":
        return [f"{'.'.join(value['id'])} can no longer be rebuilt"]
    items = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return [loss for item in items for loss in _unrevived(item)]


class VerbatimSerializer(SerializerProtocol):
    """Carries objects from one saver to another without rebuilding them, so that none is imported or changed.

    Blobs that are encrypted or pickled go through `inner`, which must then be the application's serializer.
    """

    def __init__(self, inner: SerializerProtocol | None = None) -> None:
        self._inner = inner or JsonPlusSerializer()

    def dumps_typed(self, obj: Any) -> tuple[str, bytes]:
        if not _holds_json_object(obj):
            return self._inner.dumps_typed(obj)
        if cipher := getattr(self._inner, "cipher", None):
            name, data = cipher.encrypt(json.dumps(obj).encode())
            return f"json+{name}", data
        return "json", json.dumps(obj).encode()

    def loads_typed(self, data: tuple[str, bytes]) -> Any:
        kind, blob = self._inner.decrypted(*data) if isinstance(self._inner, CheckedSerializer) else data
        if kind == "msgpack":
            return unpack(blob, keep)
        if data[0] == "json":
            return json.loads(data[1], object_hook=lambda fields: _JsonObject(fields) if "lc" in fields else fields)
        return self._inner.loads_typed(data)


class _JsonObject(dict[str, Any]):
    """An object as old releases described it. Only a JSON blob turns it back into its class."""

    seen = False

    def __init__(self, fields: dict[str, Any]) -> None:
        super().__init__(fields)
        _JsonObject.seen = True


def _holds_json_object(value: Any) -> bool:
    if not _JsonObject.seen:  # spares the walk through every value of every newer thread
        return False
    items = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return isinstance(value, _JsonObject) or any(map(_holds_json_object, items))
