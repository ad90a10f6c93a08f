"""Has other processes read a long thread's rows. What a timeline needs of each lies behind all its values."""

import pickle
from collections.abc import Iterator, Sequence
from functools import partial

from explorer.api.parallel import Readers
from explorer.history.checkpoint import outline_of
from explorer.storage.store import CheckpointRow, Store

_SHARE = 32  # rows
_WORTH_FORKING = 2**26  # bytes


def read_outlines(readers: Readers, thread_id: str, ns: str, ids: Sequence[str]) -> Iterator[CheckpointRow]:
    """In the order of `ids`. Nothing, where this process is about as fast alone."""
    if len(ids) <= 2 * _SHARE or not readers.start_at_once:
        return
    row_bytes = sum(len(row.data or b"") for row in readers.store.checkpoints(thread_id, ns, ids[:1]))
    if len(ids) * row_bytes >= _WORTH_FORKING:
        shares = [ids[start : start + _SHARE] for start in range(0, len(ids), _SHARE)]
        yield from map(pickle.loads, readers.read(shares, partial(_outlines, thread_id, ns), bytes))


def _outlines(thread_id: str, ns: str, store: Store, ids: Sequence[str]) -> Iterator[bytes]:
    return map(pickle.dumps, map(outline_of, store.checkpoints(thread_id, ns, ids)))
