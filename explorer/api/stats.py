"""Stats of one thread or many."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from itertools import count

from explorer.analysis.stats.counting import count_threads
from explorer.analysis.stats.facts import Fact
from explorer.analysis.stats.totals import NodeStats, Stats, TokenStats, ToolStats, add_up
from explorer.api.parallel import PROCESSES, Readers
from explorer.progress import ProgressCallback, no_progress
from explorer.storage.batches import weighed_slices
from explorer.storage.packed import packed_sorted
from explorer.storage.store import Store, ThreadKey

__all__ = ["NodeStats", "Stats", "TokenStats", "ToolStats", "read_stats"]

_SHARE = 1500  # checkpoints
_PROGRESS_EVERY = 16


def read_stats(readers: Readers, keys: Sequence[ThreadKey], progress: ProgressCallback | None = None) -> Stats:
    keys = packed_sorted(keys, ThreadKey)  # neighbours in the index share pages
    shares = weighed_slices(keys, lambda key: key.checkpoints, _SHARE)
    read = _in_parallel if readers.store.location and len(shares) > PROCESSES > 1 else _in_this_process
    return add_up(read(readers, shares, progress or no_progress), len(keys))


def _in_this_process(readers: Readers, shares: list[Sequence[ThreadKey]], progress: ProgressCallback) -> Iterator[Fact]:
    total, rows = sum(map(_checkpoints, shares)), count()

    def on_row() -> None:
        if (done := next(rows)) % _PROGRESS_EVERY == 0:
            progress(min(done, total), total)

    return count_threads(readers.store, [key.thread_id for share in shares for key in share], on_row)


def _in_parallel(readers: Readers, shares: list[Sequence[ThreadKey]], progress: ProgressCallback) -> Iterator[Fact]:
    done, total = 0, sum(map(_checkpoints, shares))
    progress(done, total)
    # Closing ends the other processes at once, also when `progress` cancels.
    with closing(readers.read(shares, _facts_of, list[Fact])) as results:  # type: ignore[type-var]
        for share, facts in zip(shares, results, strict=True):
            yield from facts
            progress(done := done + _checkpoints(share), total)


def _facts_of(store: Store, keys: Sequence[ThreadKey]) -> list[list[Fact]]:
    return [list(count_threads(store, [key.thread_id for key in keys]))]


def _checkpoints(keys: Sequence[ThreadKey]) -> int:
    return sum(key.checkpoints for key in keys)
