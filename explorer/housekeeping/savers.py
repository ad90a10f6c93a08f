"""Copies any checkpointer into a SQLite file. It is called from the application, where LangGraph is loaded anyway."""

import contextlib
import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from explorer.errors import NotFound
from explorer.housekeeping.metadata import without_secrets
from explorer.storage.awaiting import blocks_its_loop, is_current
from explorer.storage.sqlite.new_file import draft_of
from explorer.storage.store import STATUS_CHANNELS
from explorer.values.masking import blob_without
from explorer.values.secrets import secrets_of_metadata
from explorer.worker.saving.address import namespace_in
from explorer.worker.saving.content import PLAIN
from explorer.worker.saving.copying import copy_thread
from explorer.worker.saving.database import Saver, open_database
from explorer.worker.saving.encrypting import encrypts_metadata
from explorer.worker.saving.forwarding import ForwardingSaver
from explorer.worker.saving.serializers import VerbatimSerializer
from explorer.worker.saving.source import Source


def copy_to_sqlite(
    saver: Saver,
    path: str | os.PathLike[str],
    thread_ids: Iterable[str] | None = None,
    *,
    keep_secrets: bool = False,
    decrypt: bool = False,
) -> int:
    """Copies threads, by default all, with their subgraphs and pending writes. Returns the number of checkpoints.

    The file must be new, and appears whole or not at all. Unless `keep_secrets`, metadata that looks like a secret is
    left out, and masked in errors and questions. What the saver encrypts stays encrypted, and so unreadable to the
    explorer, unless `decrypt`.
    For an async saver: `await asyncio.to_thread(copy_to_sqlite, saver, path)`.
    """
    if is_current(getattr(saver, "loop", None)):
        raise blocks_its_loop(saver)
    source = Source(saver)
    stays_encrypted = hasattr(saver.serde, "cipher") and not decrypt
    serde = saver.serde if stays_encrypted else VerbatimSerializer(PLAIN)
    hides_metadata = stays_encrypted and encrypts_metadata(saver)
    count = 0
    with draft_of(os.fspath(path)) as draft, contextlib.closing(open_database("sqlite", str(draft))) as database:
        target = database.writer(serde)
        with database.transaction():
            for thread_id, thread in _survey(source.base, thread_ids).items():
                secrets = list(thread.secrets)
                clean = partial(without_secrets, secrets=secrets, left_out=set(), was_encrypted=hides_metadata)
                edit = dict if keep_secrets else clean
                reader = source if keep_secrets or stays_encrypted else _Masking(source, secrets)
                copied = copy_thread(reader, target, thread_id, namespaces=thread.namespaces, edit_metadata=edit)
                count += sum(1 for _ in copied)
    return count


@dataclass
class _Thread:
    namespaces: set[str] = field(default_factory=set)
    secrets: set[str] = field(default_factory=set)


def _survey(source: Saver, thread_ids: Iterable[str] | None) -> dict[str, _Thread]:
    found: dict[str, _Thread] = {}
    for wanted in [None] if thread_ids is None else [thread_ids] if isinstance(thread_ids, str) else thread_ids:
        for saved in source.list(None if wanted is None else {"configurable": {"thread_id": wanted}}):
            thread = found.setdefault(saved.config["configurable"]["thread_id"], _Thread())
            thread.namespaces.add(namespace_in(saved.config))
            thread.secrets.update(secrets_of_metadata(saved.metadata))
        if wanted is not None and wanted not in found:
            raise NotFound(f"The saver has no thread {wanted!r}. No file was written.")
    return found


class _Masking(ForwardingSaver):
    """Lists one thread with its secrets masked in errors and questions."""

    def __init__(self, saver: Saver, secrets: Sequence[str]) -> None:
        super().__init__(saver)
        self._secrets = secrets

    def list(self, config: Any, **options: Any) -> Iterator[Any]:
        for saved in self.base.list(config, **options):
            writes = [
                (task_id, channel, self._masked(value) if channel in STATUS_CHANNELS else value)
                for task_id, channel, value in saved.pending_writes or ()
            ]
            yield saved._replace(pending_writes=writes)

    def _masked(self, value: Any) -> Any:
        serde = VerbatimSerializer(PLAIN)
        wire, data = serde.dumps_typed(value)
        return serde.loads_typed((wire, blob_without(self._secrets, wire, data)))
