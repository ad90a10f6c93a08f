"""Copies one thread into a new SQLite file, row by row. No value is loaded, so the state cannot change."""

import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from explorer.errors import BadInput, CannotRead, Refusal, Unsupported
from explorer.history.secrets import secrets_by_thread, secrets_of_row
from explorer.history.timeline import missing_thread
from explorer.housekeeping.encrypted import Resealing
from explorer.housekeeping.metadata import without_secrets
from explorer.housekeeping.packing import Unpackable
from explorer.progress import ProgressCallback, no_progress
from explorer.storage.sqlite.new_file import refuse_if_taken, write_rows
from explorer.storage.store import MAX_ROW_BYTES, STATUS_CHANNELS, Capability, CheckpointRow, Key, Store, require
from explorer.worker.conventions import RESUME

_Clean = Callable[[dict[str, Any], list[str]], dict[str, Any]]
_UNREADABLE = "(metadata that cannot be read)"


class Exported(msgspec.Struct):
    thread_id: str
    path: str
    checkpoints: int
    bytes: int
    left_out: list[str]
    """The metadata keys that looked like secrets."""


@dataclass(frozen=True)
class ExportPlan:
    """What an export would copy. `run` writes the file."""

    thread_id: str
    path: str
    keep_secrets: bool
    _keys: list[Key] = field(repr=False)
    _store: Store = field(repr=False)

    @property
    def checkpoints(self) -> int:
        return len(self._keys)

    def run(self, progress: ProgressCallback = no_progress) -> Exported:
        """The file appears whole or not at all. Progress counts checkpoints."""
        left_out: set[str] = set()

        def rows() -> Iterator[CheckpointRow]:
            for done, row in enumerate(thread_rows(self._store, self._keys, self.keep_secrets, left_out)):
                progress(min(done, len(self._keys)), len(self._keys))
                yield row

        write_rows(self.path, rows())
        return Exported(self.thread_id, self.path, len(self._keys), Path(self.path).stat().st_size, sorted(left_out))


def make_export_plan(store: Store, thread_id: str, path: str, keep_secrets: bool) -> ExportPlan:
    if is_url(path):
        raise BadInput("This writes a SQLite file. For Postgres, use the database's `export(url, ids=[thread])`.")
    refuse_if_taken(path)
    return ExportPlan(thread_id, path, keep_secrets, checkpoint_keys(store, thread_id), store)


def is_url(out: str) -> bool:
    return "://" in out


def checkpoint_keys(store: Store, thread_id: str) -> list[Key]:
    """Oldest first."""
    require(store, Capability.ROWS)
    # The root comes first, so that a running thread's copy has every subgraph that its checkpoints have begun.
    keys = [(thread_id, "", found) for found in store.checkpoint_ids(thread_id, "")]
    for ns in filter(None, store.namespaces(thread_id)):
        keys += [(thread_id, ns, found) for found in store.checkpoint_ids(thread_id, ns)]
    if not keys:
        raise missing_thread(store, thread_id)
    return sorted(keys, key=lambda key: key[2])


def thread_rows(store: Store, keys: list[Key], keep_secrets: bool, left_out: set[str]) -> Iterator[CheckpointRow]:
    """One thread's rows as SQLite keeps them. A row without `data` stands for writes that have no checkpoint."""
    thread_id, resealing = keys[0][0], Resealing(store.location)
    secrets = set() if keep_secrets else secrets_by_thread(store, [thread_id], thorough=True)[thread_id]
    clean = partial(without_secrets, left_out=left_out, was_encrypted=store.encrypts_metadata(thread_id))
    answered: set[str] = set()
    rows = store.as_stored().nearly_whole(keys)
    for key in keys:
        row = _whole(store, key, next(rows, None), resealing)
        answered.update(write.task_id for write in row.writes if write.channel == RESUME)
        yield row if keep_secrets else _without_secrets(row, secrets, clean, left_out, resealing)
    # The explorer files which question each answer belongs to under the task's id.
    for task_id, writes in store.as_stored().channel_writes(thread_id, "", sorted(answered), RESUME).items():
        yield CheckpointRow(thread_id, "", task_id, None, "", None, None, writes)


def _whole(store: Store, key: Key, row: CheckpointRow | None, resealing: Resealing) -> CheckpointRow:
    def refusal(cause: str, kind: type[Refusal] = CannotRead) -> Refusal:
        return kind(f"Checkpoint {key[2]} cannot be exported: {cause}. Nothing of {key[0]} was written.")

    if row and (row.thread_id, row.ns, row.checkpoint_id) != key:  # a batch leaves out a row that has gone
        row = None
    if row and any(write.data is None for write in row.writes):
        row = store.as_stored().whole_checkpoint(*key)
    if row is None or row.fault:
        raise refusal(row.fault if row and row.fault else "it was deleted meanwhile")
    values = [data for wire, data in (row.channels or {}).values() if wire != "null"]
    if row.data is None or None in (*values, *(write.data for write in row.writes)):
        raise refusal(f"it holds a value of more than {MAX_ROW_BYTES >> 20} MiB")
    if row.channels is None:
        return row
    try:
        wire, data = resealing.packed(row)
    except CannotRead as error:
        raise refusal(f"it is encrypted, and {error.cause}") from None
    except (Unpackable, ValueError) as cause:
        remedy = "explorer.housekeeping.savers.copy_to_sqlite copies through the application's own saver"
        raise refusal(f"{cause}. {remedy}", Unsupported) from None
    return replace(row, type=wire, data=data, channels=None)


def _without_secrets(
    row: CheckpointRow, of_thread: set[str], clean: _Clean, left_out: set[str], resealing: Resealing
) -> CheckpointRow:
    secrets = list(of_thread | secrets_of_row(row.metadata))
    # A resume reads only a question's id, and runs a failed node again. It does need the answers as they are.
    writes = [
        replace(write, data=resealing.without(secrets, write.type, write.data))
        if write.data and write.channel in STATUS_CHANNELS
        else write
        for write in row.writes
    ]
    return replace(row, metadata=_cleaned(row.metadata, secrets, clean, left_out), writes=writes)


def _cleaned(stored: bytes | None, secrets: list[str], clean: _Clean, left_out: set[str]) -> bytes | None:
    if not stored:
        return stored
    try:
        metadata = json.loads(stored)
        cleaned = clean(metadata, secrets)
    except (ValueError, TypeError, AttributeError, RecursionError):
        left_out.add(_UNREADABLE)
        return b"{}"
    return stored if cleaned == metadata else json.dumps(cleaned).encode()
