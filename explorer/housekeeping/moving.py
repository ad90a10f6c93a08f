"""Copies many threads into one new SQLite file, or into Postgres with a transaction for each."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from functools import lru_cache
from typing import TYPE_CHECKING

import msgspec

from explorer.errors import BadInput, CannotRead, CannotWrite, NotFound, ThreadMoved, Unsupported
from explorer.history.metadata import read_metadata
from explorer.history.secrets import secrets_of_row
from explorer.housekeeping.export import checkpoint_keys, is_url, thread_rows
from explorer.housekeeping.metadata import without_secrets
from explorer.housekeeping.presence import has_latest_writes, latest_writes
from explorer.progress import ProgressCallback, no_progress
from explorer.storage.backends import tidied
from explorer.storage.packed import packed, packed_sorted
from explorer.storage.sqlite.new_file import refuse_if_taken, write_rows
from explorer.storage.store import Capability, CheckpointRow, Store, ThreadKey, require

if TYPE_CHECKING:
    from explorer.storage.postgres.importer import PostgresImporter, SplitRow

_ReadRows = Callable[[ThreadKey], Iterator[CheckpointRow]]


class Moved(msgspec.Struct):
    target: str
    threads: list[str] = []
    checkpoints: int = 0
    present: list[str] = []
    """Skipped, since the target has them up to their newest checkpoint and its writes."""
    conflicts: list[str] = []
    """Skipped, since the target has something else under their ids."""
    failed: dict[str, str] = {}
    """Why each of these could not be copied."""
    left_out: list[str] = []
    """The metadata keys that looked like secrets."""
    error: str | None = None
    """What stopped it after it had begun to write."""

    @property
    def is_complete(self) -> bool:
        return not (self.conflicts or self.failed or self.error)


@dataclass(frozen=True)
class MovePlan:
    """What would be copied. `run` copies it, and leaves the source as it is."""

    target: str
    """Safe to show: it holds no password."""
    threads: Sequence[ThreadKey]
    left_out: list[str]
    """The metadata keys that look like secrets, and will not be copied."""
    _store: Store = field(repr=False)
    keep_secrets: bool
    present: list[str] = field(default_factory=list)
    conflicts: list[str] = field(default_factory=list)
    _importer: "PostgresImporter | None" = field(default=None, repr=False)

    @property
    def checkpoints(self) -> int:
        return sum(key.checkpoints for key in self.threads)

    @property
    def is_to_postgres(self) -> bool:
        return self._importer is not None

    @property
    def creates_tables(self) -> bool:
        return bool(self.threads and self._importer and self._importer.lacks_tables)

    def run(self, progress: ProgressCallback = no_progress) -> Moved:
        """A `Refusal` means that no thread was written. Progress counts checkpoints."""
        moved = Moved(self.target, present=list(self.present), conflicts=list(self.conflicts))
        left_out: set[str] = set()
        total = self.checkpoints

        def read(key: ThreadKey) -> Iterator[CheckpointRow]:
            keys = checkpoint_keys(self._store, key.thread_id)
            for done, row in enumerate(thread_rows(self._store, keys, self.keep_secrets, left_out)):
                progress(min(moved.checkpoints + done, total), total)
                yield row

        if self._importer is None:
            write_rows(self.target, self._all_rows(read, moved))
        elif self.threads:
            with closing(self._importer):
                self._add_each(self._importer, read, moved)
        moved.left_out = sorted(left_out)
        return moved

    def _all_rows(self, read: _ReadRows, moved: Moved) -> Iterator[CheckpointRow]:
        for key in self.threads:
            for row in read(key):
                moved.checkpoints += row.data is not None
                yield row
            moved.threads.append(key.thread_id)

    def _add_each(self, importer: "PostgresImporter", read: _ReadRows, moved: Moved) -> None:
        importer.create_tables()
        for key in self.threads:
            try:
                is_added = importer.add(key, self._split_rows(key, read))
            except (CannotRead, NotFound, ThreadMoved, Unsupported) as refusal:
                moved.failed[key.thread_id] = refusal.cause
                continue
            except CannotWrite as refusal:
                if not moved.threads:
                    raise
                moved.error = str(refusal)
                return
            (moved.threads if is_added else moved.conflicts).append(key.thread_id)
            moved.checkpoints += key.checkpoints if is_added else 0

    def _split_rows(self, key: ThreadKey, read: _ReadRows) -> "Iterator[SplitRow]":
        from explorer.housekeeping.unpacking import Unpacker  # it needs the postgres extra

        before = latest_writes(self._store, key)
        yield from map(Unpacker(self._store.location).split, read(key))
        # A copy is never overwritten, so one that is already out of date must not be stored.
        if self._store.thread_keys([key.thread_id]) != [key] or latest_writes(self._store, key) != before:
            raise ThreadMoved("It was written to meanwhile. Stop the application, and export again.")


def make_move_plan(store: Store, keys: Sequence[ThreadKey], out: str, keep_secrets: bool) -> MovePlan:
    require(store, Capability.ROWS)
    if not keys:
        raise NotFound("No thread is chosen, so there is nothing to export.")
    if not is_url(out):
        refuse_if_taken(out)
        going = packed_sorted(keys, ThreadKey)
        return MovePlan(out, going, [] if keep_secrets else _secret_keys(store, going), store, keep_secrets)
    if not re.match("postgres(ql)?://", url := tidied(out)):
        raise BadInput("An export goes to a new SQLite file, or to a URL that begins with postgresql://.")
    from explorer.storage.postgres.importer import PostgresImporter
    from explorer.storage.postgres.store import PostgresStore

    with closing(PostgresImporter(url)) as importer:
        taken = importer.taken(keys)
    if has_head := packed((key for key in keys if taken.get(key.thread_id)), ThreadKey):
        with closing(PostgresStore(url)) as target:
            taken |= {key.thread_id: has_latest_writes(store, target, key) for key in has_head}
    going = packed_sorted((key for key in keys if key.thread_id not in taken), ThreadKey)
    present, conflicts = (sorted(name for name, has in taken.items() if has is wanted) for wanted in (True, False))
    left_out = [] if keep_secrets else _secret_keys(store, going)
    return MovePlan(importer.name, going, left_out, store, keep_secrets, present, conflicts, importer)


def _secret_keys(store: Store, keys: Sequence[ThreadKey]) -> list[str]:
    left_out: set[str] = set()
    is_encrypted = lru_cache(store.encrypts_metadata)
    for thread_id, metadata in store.run_metadata([key.thread_id for key in keys], thorough=True):
        secrets = list(secrets_of_row(metadata))
        without_secrets(read_metadata(metadata), secrets, left_out, was_encrypted=is_encrypted(thread_id))
    return sorted(left_out)
