"""Findings for many threads. Most are healthy, which their heads show at a fraction of the cost of the checks."""

from collections.abc import Iterator, Sequence

from explorer.analysis.findings.finding import Finding
from explorer.analysis.findings.screening import plainly_healthy
from explorer.errors import NotFound
from explorer.storage.store import Store, ThreadKey


def findings_of(store: Store, keys: Sequence[ThreadKey], *, quick: bool = False) -> Iterator[Finding]:
    """In the order of `keys`."""
    healthy = plainly_healthy(store, keys, quick=quick)
    for key in keys:
        if key.thread_id not in healthy and key.head_id:
            yield from _examined(store, key.thread_id, quick)


def _examined(store: Store, thread_id: str, quick: bool) -> list[Finding]:
    from explorer.analysis.findings.examine import examine
    from explorer.history.state_reader import StateReader
    from explorer.history.subgraphs import subgraphs_of
    from explorer.history.timeline import Timeline

    try:
        return examine(StateReader(Timeline(store, thread_id)), subgraphs_of(store, thread_id), quick=quick)
    except NotFound:  # deleted meanwhile
        return []
