"""A task's id is a hash of where and why it runs. Deriving it joins the rows of `writes` to their tasks."""

import uuid
from collections.abc import Collection

import msgspec
from xxhash import xxh3_128_hexdigest

from explorer.history.checkpoint import Checkpoint
from explorer.worker.conventions import HANDLER, PULL, PUSH


def triggered_task_id(checkpoint: Checkpoint, node: str, triggers: Collection[str]) -> str | None:
    return _derive(checkpoint, node, PULL, sorted(triggers))


def sent_task_id(checkpoint: Checkpoint, node: str, index: int) -> str | None:
    return _derive(checkpoint, node, PUSH, str(index))


def handler_task_id(checkpoint: Checkpoint, handler: str, failed_node: str, failed_id: str) -> str | None:
    """An error handler runs inside the namespace of the task that failed."""
    return _derive(checkpoint, handler, PUSH, [HANDLER, failed_id], f"{failed_node}:{failed_id}|")


def is_bookkeeping_id(checkpoint: Checkpoint, task_id: str) -> bool:
    """Whether rows were stored by `update_state`, or for a DeltaChannel at a run's exit, and not by a task."""
    namespace = _id_bytes(checkpoint)
    edits = (_uuid5(namespace, name) for name in (b"__interrupt__", b"__input__")) if namespace else ()
    return task_id.startswith(("0000", "ffffffff-")) or task_id in edits


def _derive(checkpoint: Checkpoint, node: str, kind: str, cause: str | list[str], inside: str = "") -> str | None:
    namespace, parent = _id_bytes(checkpoint), checkpoint.row.ns
    if namespace is None or checkpoint.step is None:
        return None
    parts = (f"{parent}|{inside}{node}" if parent else inside + node, str(checkpoint.step + 1), node, kind)
    if checkpoint.is_javascript:
        return _uuid5(namespace, msgspec.json.encode([*parts, cause]))
    hashed = namespace + "".join((*parts, *cause)).encode()
    digits = xxh3_128_hexdigest(hashed) if checkpoint.format > 1 else _sha1(hashed).hex()
    return f"{digits[:8]}-{digits[8:12]}-{digits[12:16]}-{digits[16:20]}-{digits[20:32]}"


def _id_bytes(checkpoint: Checkpoint) -> bytes | None:
    try:
        return bytes.fromhex(checkpoint.row.checkpoint_id.replace("-", ""))
    except ValueError:  # the first layout used timestamps as ids
        return None


def _uuid5(namespace: bytes, name: bytes) -> str:
    return str(uuid.UUID(bytes=_sha1(namespace + name)[:16], version=5))


def _sha1(data: bytes) -> bytes:
    import hashlib  # slow to import, and current files never need it

    return hashlib.sha1(data, usedforsecurity=False).digest()
