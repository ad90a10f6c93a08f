"""Reads and writes blobs as LangGraph's `EncryptedSerializer.from_pycryptodome_aes` does."""

import os
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any

import msgspec

from explorer.errors import CannotRead, SetupProblem
from explorer.installing import extra_command
from explorer.storage.store import Blob, CheckpointRow, Store, WriteRow
from explorer.worker.conventions import AES, AES_KEY, WRONG_KEY, key_fault

LIST_OF_BLOBS = f"list{AES}"
"""Our own type, for a list whose items were encrypted one by one. Its bytes are their blobs as msgpack."""


class Cipher:
    """The key is looked for at the first use, so a plain database costs no look at the project."""

    def __init__(self, location: str | None = None) -> None:
        self._location = location

    @cached_property
    def key(self) -> str | None:
        from explorer.manifest import manifest_for, variables

        return os.environ.get(AES_KEY) or variables(manifest_for(self._location)).get(AES_KEY) or None

    @cached_property
    def fault(self) -> str | None:
        """Why nothing can be decrypted."""
        try:
            if found := key_fault(self.key):
                return found
            import Crypto.Cipher.AES  # noqa: F401
        except SetupProblem as problem:
            return f"{AES_KEY} cannot be looked up: {problem.cause.rstrip('.')}"
        except ImportError:
            return f"the `encryption` extra is missing. Run: {extra_command('encryption')}"
        return None

    def decrypted(self, wire: str, data: Any) -> Blob:
        """Raises `CannotRead`, whose cause is a clause. A blob that AES did not encrypt stays as it is."""
        if not wire.endswith(AES):
            return wire, data
        if self.fault:
            raise CannotRead(self.fault)
        if data is None:
            return wire.removesuffix(AES), None
        if wire == LIST_OF_BLOBS:
            items = [self.decrypted(*item) for item in msgspec.msgpack.decode(data)]
            if other := next((item for item in items if item[0] != "msgpack"), None):
                return other
            return "msgpack", msgspec.msgpack.encode([msgspec.Raw(item or b"") for _, item in items])
        view = memoryview(data)
        try:
            return wire.removesuffix(AES), self._eax(view[:16]).decrypt_and_verify(view[32:], view[16:32])
        except ValueError:
            raise CannotRead(WRONG_KEY) from None

    def encrypted(self, wire: str, data: bytes) -> tuple[str, bytes]:
        if self.fault:
            raise CannotRead(self.fault)
        nonce = os.urandom(16)
        ciphertext, tag = self._eax(nonce).encrypt_and_digest(data)
        return wire + AES, nonce + tag + ciphertext

    def _eax(self, nonce: bytes | memoryview) -> Any:
        from Crypto.Cipher import AES as aes

        return aes.new(os.fsencode(self.key or ""), aes.MODE_EAX, nonce=nonce)


def blobs_of(row: CheckpointRow) -> list[Blob]:
    return [(row.type, row.data), *(row.channels or {}).values(), *((w.type, w.data) for w in row.writes)]


def is_encrypted(row: CheckpointRow) -> bool:
    """Of a row as it is stored, with any cipher."""
    return any("+" in wire for wire, _ in blobs_of(row))


def encrypted_sample(store: Store, thread_id: str) -> tuple[str, bytes] | None:
    """A small encrypted blob of the thread, on which a key can be tried. None if the thread is in plain."""
    stored = store.as_stored()
    ids = stored.checkpoint_ids(thread_id, "")
    # On Postgres, a head that holds only strings and numbers has no blob. Its parent has the writes.
    for row in filter(is_encrypted, stored.checkpoints(thread_id, "", list(dict.fromkeys(ids[:2] + ids[-1:])))):
        blobs = blobs_of(stored.whole_checkpoint(thread_id, "", row.checkpoint_id) or row)
        found = [(wire, bytes(data)) for wire, data in blobs if "+" in wire and data and wire != LIST_OF_BLOBS]
        if found:
            return min(found, key=lambda blob: len(blob[1]))
    return None


def _decrypting_rows(name: str) -> Callable[..., Iterator[CheckpointRow]]:
    def rows(self: "Decrypting", *arguments: Any, **options: Any) -> Iterator[CheckpointRow]:
        return map(self._row, getattr(self._store, name)(*arguments, **options))

    return rows


class Decrypting:
    """Stands before any store, and hands over its rows in plain. `as_stored` gives the store behind it.

    A blob that cannot be decrypted keeps its bytes, and gets the cause added to its type, which becomes its label.
    """

    heads = _decrypting_rows("heads")
    brief_heads = _decrypting_rows("brief_heads")
    heads_with_values = _decrypting_rows("heads_with_values")
    latest_rows = _decrypting_rows("latest_rows")
    checkpoints = _decrypting_rows("checkpoints")
    nearly_whole = _decrypting_rows("nearly_whole")
    rows_with_values = _decrypting_rows("rows_with_values")
    scan = _decrypting_rows("scan")

    def __init__(self, store: Store) -> None:
        self._store, self._cipher = store, Cipher(store.location)
        self.key_problem: str | None = None

    def __getattr__(self, name: str) -> Any:
        return getattr(self._store, name)

    def whole_checkpoint(self, thread_id: str, ns: str, checkpoint_id: str) -> CheckpointRow | None:
        row = self._store.whole_checkpoint(thread_id, ns, checkpoint_id)
        return row and self._row(row)

    def channel_writes(self, *arguments: Any, **options: Any) -> dict[str, list[WriteRow]]:
        found = self._store.channel_writes(*arguments, **options)
        return {checkpoint_id: list(map(self._write, writes)) for checkpoint_id, writes in found.items()}

    def _row(self, row: CheckpointRow) -> CheckpointRow:
        # Every row of every listing passes here, so a plain one gets no more than these loops.
        if "+" in row.type:
            return self._decrypted_row(row)
        for write in row.writes:
            if "+" in write.type:
                return self._decrypted_row(row)
        for wire, _ in row.channels.values() if row.channels else ():
            if "+" in wire:
                return self._decrypted_row(row)
        return row

    def _decrypted_row(self, row: CheckpointRow) -> CheckpointRow:
        """A copy, since a backend may keep its rows."""
        wire, data = self._blob(row.type, row.data)
        channels = row.channels and {channel: self._blob(*blob) for channel, blob in row.channels.items()}
        writes = list(map(self._write, row.writes))
        return msgspec.structs.replace(row, type=wire, data=data, channels=channels, writes=writes)

    def _write(self, write: WriteRow) -> WriteRow:
        if "+" not in write.type:
            return write
        wire, data = self._blob(write.type, write.data)
        return msgspec.structs.replace(write, type=wire, data=data)

    def _blob(self, wire: str, data: Any) -> Blob:
        try:
            return self._cipher.decrypted(wire, data)
        except CannotRead as refusal:
            self.key_problem = f"Some rows are encrypted, and {refusal.cause}."
            return wire if refusal.cause == key_fault(None) else f"{wire}, and {refusal.cause}", data
