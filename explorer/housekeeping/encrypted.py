"""Keeps a copy of an encrypted thread encrypted, where its blobs have to be opened on the way."""

from collections.abc import Sequence

from explorer.errors import CannotRead
from explorer.housekeeping.packing import pack
from explorer.storage.encryption import Cipher, blobs_of
from explorer.storage.store import CheckpointRow
from explorer.values.masking import blob_without
from explorer.worker.conventions import AES


class Resealing:
    """For the rows of one export, as they are stored and oldest first."""

    def __init__(self, location: str | None) -> None:
        self._cipher = Cipher(location)
        self._encrypted_threads: set[str] = set()

    def packed(self, row: CheckpointRow) -> tuple[str, bytes]:
        """One blob, with the values that were kept apart. Raises `CannotRead` if the key does not open them."""
        # Postgres keeps strings and numbers in plain, so a later row of the thread may have no encrypted blob.
        if sealed := [blob for blob in blobs_of(row) if blob[0].endswith(AES)]:
            self._cipher.decrypted(*sealed[-1])  # a wrong key must not encrypt the copy
            self._encrypted_threads.add(row.thread_id)
        channels = {channel: self._cipher.decrypted(*blob) for channel, blob in (row.channels or {}).items()}
        blob = pack(row.data or b"", channels)
        return self._cipher.encrypted(*blob) if row.thread_id in self._encrypted_threads else blob

    def without(self, secrets: Sequence[str], wire: str, data: bytes) -> bytes:
        """Like `blob_without`. A blob that the key does not open stays as it is."""
        try:
            plain_wire, plain = self._cipher.decrypted(wire, data)
        except CannotRead:
            return data
        cleaned = blob_without(secrets, plain_wire, bytes(plain or b""))
        return cleaned if plain_wire == wire else self._cipher.encrypted(plain_wire, cleaned)[1]
