"""The data file of an encrypted thread's step is encrypted with the same key."""

import base64
import json
from typing import Any

from explorer.errors import CannotRead
from explorer.storage.encryption import Cipher
from explorer.worker.conventions import AES, AES_KEY
from explorer.worker.protocol import Ciphertext

NOTE = f"The thread is encrypted, so the data file is too. The test needs {AES_KEY}."


def encrypted_document(document: dict[str, Any], sample: Ciphertext, location: str) -> dict[str, Any]:
    """`project` stays in plain, since the key may be in that folder's env file."""
    cipher = Cipher(location)
    try:
        if not sample.type.endswith(AES):
            raise CannotRead("its cipher is the application's own")
        cipher.decrypted(sample.type, base64.b64decode(sample.base64))
    except CannotRead as error:
        raise CannotRead(f"An encrypted thread is not captured in plain, and {error.cause}.") from None
    _, data = cipher.encrypted("json", json.dumps(document).encode())
    return {"version": document["version"], "project": document["project"], "aes": base64.b64encode(data).decode()}


def decrypted_document(stored: dict[str, Any]) -> Any:
    """Raises `CannotRead`, whose cause is a clause."""
    _, data = Cipher().decrypted(f"json{AES}", base64.b64decode(stored["aes"]))
    return json.loads(bytes(data or b""))
