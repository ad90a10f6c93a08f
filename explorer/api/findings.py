"""What is wrong with many threads."""

from collections.abc import Callable, Iterator, Sequence

from explorer.analysis.findings.finding import Code, Finding
from explorer.analysis.findings.fleet import findings_of
from explorer.api.parallel import Readers
from explorer.storage.batches import batches
from explorer.storage.store import Store, ThreadKey

__all__ = ["Code", "Finding", "Progress", "finding_document"]

Progress = Callable[[int, int], object]
"""Takes the threads done and their total. It may raise to cancel."""


def read_findings(readers: Readers, keys: Sequence[ThreadKey], progress: Progress | None = None) -> Iterator[Finding]:
    """On several cores, in the order of `keys`."""
    done = 0
    for found in readers.read(list(batches(keys)), _findings_then_count, Finding | int):
        if isinstance(found, Finding):
            yield found
        elif progress:
            progress(done := done + found, len(keys))


def _findings_then_count(store: Store, keys: Sequence[ThreadKey]) -> Iterator[Finding | int]:
    yield from findings_of(store, keys)
    yield len(keys)


def finding_document(finding: Finding) -> dict[str, object]:
    keys = ("thread_id", "ns", "checkpoint_id", "code", "message", "path", "repair", "likely", "blocks")
    return {key: getattr(finding, key) for key in keys}
