"""The saver stores metadata as nested documents, and serializes each leaf apart."""

import json
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import msgspec

from explorer.errors import CannotRead
from explorer.storage.encryption import Cipher


def as_json(stored: object, cipher: Cipher) -> bytes | None:
    """A leaf that cannot be read is left out."""
    with suppress(ValueError, RecursionError):
        return json.dumps(_plain(stored, cipher), default=str, skipkeys=True).encode()
    return None


def _plain(stored: object, cipher: Cipher) -> object:
    if isinstance(stored, Mapping):
        fields = {}
        for key, value in stored.items():
            with suppress(ValueError, TypeError, LookupError, CannotRead):
                fields[key] = _plain(value, cipher)
        return fields
    match cipher.decrypted(str(stored[0]), stored[1]) if isinstance(stored, list) else stored:
        case ["null", _]:
            return None
        case ["msgpack", bytes(data)]:
            return _MSGPACK.decode(data)
        case ["json", bytes(data)] | bytes(data):  # early releases stored bare JSON
            return json.loads(data)
    raise ValueError


def _arguments(code: int, payload: memoryview) -> Any:
    """An object is its module, its class and what it was made from."""
    return _MSGPACK.decode(payload)[2]


_MSGPACK = msgspec.msgpack.Decoder(ext_hook=_arguments)
