"""What is wrong with many threads."""

from collections.abc import Iterable, Iterator, Sequence

from explorer.analysis.findings.finding import Code, Finding, leading
from explorer.api.parallel import Readers
from explorer.history.threads import ThreadSummary
from explorer.progress import ProgressCallback
from explorer.storage.batches import batches
from explorer.storage.store import Store, ThreadKey

__all__ = ["RECENT", "Code", "Finding", "LeadingFindings", "ProgressCallback", "finding_document", "worth_grouping"]

RECENT = 50
"""How many threads a printed list examines."""


def read_findings(
    readers: Readers, keys: Sequence[ThreadKey], progress: ProgressCallback | None = None
) -> Iterator[Finding]:
    """On several cores, in the order of `keys`."""
    done = 0
    for found in readers.read(list(batches(keys)), _findings_then_count, Finding | int):
        if isinstance(found, Finding):
            yield found
        elif progress:
            progress(done := done + found, len(keys))


def _findings_then_count(store: Store, keys: Sequence[ThreadKey]) -> Iterator[Finding | int]:
    from explorer.analysis.findings.fleet import findings_of

    yield from findings_of(store, keys)
    yield len(keys)


def finding_document(finding: Finding) -> dict[str, object]:
    keys = ("thread_id", "ns", "checkpoint_id", "code", "message", "path", "repair", "likely", "blocks")
    return {key: getattr(finding, key) for key in keys}


class LeadingFindings:
    """The code of the finding that explains each listed thread. It is read again once the thread has changed."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self.codes: dict[str, str] = {}
        self._read_at: dict[str, tuple[object, ...]] = {}

    def unread(self, threads: Iterable[ThreadSummary]) -> list[ThreadSummary]:
        if self._store.runs_graphs:  # each would cost the server a whole history, which nobody has asked for
            threads = (thread for thread in threads if thread.status != "done" or self.codes.get(thread.thread_id))
        return [thread for thread in threads if self._read_at.get(thread.thread_id) != _version(thread)]

    def read(self, threads: Iterable[ThreadSummary]) -> dict[str, str]:
        """Returns `codes`."""
        from explorer.analysis.findings.fleet import findings_of

        for batch in batches(self.unread(threads)):
            keys = [ThreadKey(each.thread_id, each.checkpoint_id, "", each.checkpoints or 0) for each in batch]
            found: dict[str, list[Finding]] = {}
            for finding in findings_of(self._store, keys, quick=True):
                found.setdefault(finding.thread_id, []).append(finding)
            for thread in batch:
                first = leading(found.get(thread.thread_id, ()), thread.status)
                self.codes[thread.thread_id] = first.code if first else ""
                self._read_at[thread.thread_id] = _version(thread)
        return self.codes


def worth_grouping(threads: Sequence[ThreadSummary]) -> list[ThreadSummary]:
    """The failed and the pending ones, and the most recent of the rest. Looking at all of them is `doctor`'s job."""
    return [each for number, each in enumerate(threads) if number < RECENT or each.status in ("failed", "pending")]


def _version(thread: ThreadSummary) -> tuple[object, ...]:
    return thread.checkpoint_id, thread.checkpoints, thread.status, thread.error, thread.next
