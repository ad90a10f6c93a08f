"""Gives LangGraph's own AES serializer to a graph whose checkpointer has none, as the Agent Server does."""

import os
import sys
from typing import Any

from langgraph.checkpoint.serde.base import SerializerProtocol
from langgraph.checkpoint.serde.encrypted import EncryptedSerializer

from ..conventions import AES, AES_KEY, WRONG_KEY, key_fault
from ..errors import Refused
from ..installing import install_command

_KEEP_METADATA_PLAIN = tuple(f"langgraph.checkpoint.{name}" for name in ("sqlite", "postgres", "mysql", "redis"))


def encrypts_metadata(saver: Any) -> bool:
    """Taken to be so for every saver with a cipher, but for those that are known to store it as JSON."""
    is_plain = any(base.__module__.startswith(_KEEP_METADATA_PLAIN) for base in type(saver).__mro__)
    return hasattr(saver.serde, "cipher") and not is_plain


def with_key(serde: SerializerProtocol, kind: str) -> SerializerProtocol:
    """`kind` is the type of an encrypted blob."""
    if not kind.endswith(AES):
        raise Refused("the thread is encrypted, and this graph is not compiled with a checkpointer that has the key")
    if fault := key_fault(os.environ.get(AES_KEY)):
        raise Refused(f"The checkpoints are encrypted, and {fault}.", kind="BadInput")
    try:
        return EncryptedSerializer.from_pycryptodome_aes(serde)
    except ImportError:
        install = install_command(sys.executable, "pycryptodome")
        raise Refused(f"The checkpoints are encrypted, which needs: {install}", kind="BadInput") from None


def decrypt(cipher: Any, name: str, blob: bytes) -> bytes:
    try:
        plain: bytes = cipher.decrypt(name, blob)
    except ValueError:
        if f"+{name}" != AES:
            raise
        cause = WRONG_KEY if os.environ.get(AES_KEY) else "the graph's checkpointer has the wrong key"
        raise Refused(f"The checkpoints are encrypted, and {cause}.", kind="BadInput") from None
    return plain
