"""Makes a checkpoint fit for the SQL savers."""

from contextlib import suppress

from msgspec import Raw, msgpack

from explorer.storage.encryption import Cipher
from explorer.worker.saving.versions import as_text


def with_text_versions(wire: str, data: bytes, cipher: Cipher) -> bytes:
    """No value is decoded. Raises `CannotRead` without the key. What is damaged or pickled stays as it is."""
    kind, plain = cipher.decrypted(wire, data)
    with suppress(ValueError, TypeError, LookupError, AttributeError):
        if kind == "msgpack":
            fields = msgpack.decode(plain or b"", type=dict[str, Raw])
            values = msgpack.decode(fields["channel_values"], type=dict[str, Raw])
            versions, seen = msgpack.decode(fields["channel_versions"]), msgpack.decode(fields["versions_seen"])
            if changed := as_text(versions, seen, lambda name: bytes(values.get(name, b""))):
                packed = msgpack.encode(fields | changed)
                return packed if kind == wire else cipher.encrypted(kind, packed)[1]
    return data
