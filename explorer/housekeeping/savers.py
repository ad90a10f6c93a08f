"""Copies any checkpointer into a SQLite file. It is called from the application, where LangGraph is loaded anyway."""

import contextlib
import copy
import os
from collections.abc import Iterable, Iterator
from typing import Any

import msgspec

from explorer.errors import Refusal
from explorer.housekeeping.metadata import without_secrets
from explorer.storage.sqlite.new_file import draft_of
from explorer.worker.saving.address import namespace_in
from explorer.worker.saving.content import PLAIN
from explorer.worker.saving.copying import copy_thread
from explorer.worker.saving.database import Saver, open_database
from explorer.worker.saving.forwarding import ForwardingSaver
from explorer.worker.saving.serializers import Verbatim

_TRANSCRIPT_REF = 8  # LangGraph's msgpack extension type


def copy_to_sqlite(
    saver: Saver,
    path: str | os.PathLike[str],
    thread_ids: Iterable[str] | None = None,
    *,
    keep_secrets: bool = False,
    decrypt: bool = False,
) -> int:
    """Copies threads, by default all, with their subgraphs and pending writes. Returns the number of checkpoints.

    The file must be new, and appears whole or not at all. Metadata that looks like a secret is left out unless
    `keep_secrets`. What the saver encrypts stays encrypted, and so unreadable to the explorer, unless `decrypt`.
    For an async saver: `await asyncio.to_thread(copy_to_sqlite, saver, path)`.
    """
    source = _Source(saver)
    serde = saver.serde if hasattr(saver.serde, "cipher") and not decrypt else Verbatim(PLAIN)
    count = 0
    with draft_of(os.fspath(path)) as draft, contextlib.closing(open_database(str(draft))) as database:
        target = database.writer(serde)
        with database.transaction():
            for thread_id, namespaces in _namespaces(source, thread_ids).items():
                edit = dict if keep_secrets else lambda metadata: without_secrets(metadata, set())
                count += sum(
                    1 for _ in copy_thread(source, target, thread_id, namespaces=namespaces, edit_metadata=edit)
                )
    return count


def _namespaces(source: Saver, thread_ids: Iterable[str] | None) -> dict[str, set[str]]:
    found: dict[str, set[str]] = {}
    for wanted in [None] if thread_ids is None else [thread_ids] if isinstance(thread_ids, str) else thread_ids:
        for saved in source.list(None if wanted is None else {"configurable": {"thread_id": wanted}}):
            found.setdefault(saved.config["configurable"]["thread_id"], set()).add(namespace_in(saved.config))
        if wanted is not None and wanted not in found:
            raise Refusal(f"The saver has no thread {wanted!r}. No file was written.")
    return found


class _Source(ForwardingSaver):
    """Reads objects without rebuilding them where it can, and transcripts as the lists that SQLite can hold."""

    def __init__(self, saver: Saver) -> None:
        if type(saver.serde) is type(PLAIN):
            saver = copy.copy(saver)
            saver.serde = _VerbatimButForTranscripts(saver.serde)
        super().__init__(saver)

    def list(self, config: Any, **options: Any) -> Iterator[Any]:
        for saved in self.base.list(config, **options):
            values = dict(saved.checkpoint["channel_values"])
            for channel, value in values.items():
                if type(value).__name__ == "_TranscriptRef":
                    transcript = self.base.get_transcript(config=saved.config, ref=value)
                    values[channel] = [entry.value for entry in transcript.entries]
            yield saved._replace(checkpoint={**saved.checkpoint, "channel_values": values})


class _VerbatimButForTranscripts(Verbatim):
    def loads_typed(self, data: tuple[str, bytes]) -> Any:
        with contextlib.suppress(msgspec.DecodeError):
            if (
                data[0] == "msgpack"
                and msgspec.msgpack.decode(data[1], type=msgspec.msgpack.Ext).code == _TRANSCRIPT_REF
            ):
                return self._inner.loads_typed(data)
        return super().loads_typed(data)
