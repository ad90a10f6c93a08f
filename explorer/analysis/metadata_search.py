"""Finds text in the keys and values of metadata. A secret can be found, and is never shown."""

from collections.abc import Iterator, Sequence

from explorer.analysis.search import Hit
from explorer.history.checkpoint import Checkpoint
from explorer.history.metadata import read_metadata
from explorer.history.secrets import ThreadSecrets
from explorer.storage.batches import batches
from explorer.storage.store import STEP_METADATA, Store, ThreadKey
from explorer.values.finding import Match, Needle
from explorer.values.model import Opaque, Value
from explorer.values.paths import Path
from explorer.values.preview import preview
from explorer.values.secrets import masked

METADATA = "__metadata__"
_MASKED = "(masked)"


def search_metadata(store: Store, keys: Sequence[ThreadKey], text: str) -> Iterator[Hit | float]:
    """Each entry once for a thread, where it first appears. Between the hits comes the share of threads searched."""
    needle, done = Needle(text), 0
    for batch in batches([key.thread_id for key in keys]):
        stored = store.run_metadata(batch, thorough=True)
        holders = {thread_id for thread_id, metadata in stored if any(_matches(needle, _lasting(metadata)))}
        for thread_id in filter(holders.__contains__, batch):
            yield from _in_thread(store, thread_id, needle)
        done += len(batch)
        yield done / len(keys)


def _in_thread(store: Store, thread_id: str, needle: Needle) -> Iterator[Hit]:
    secrets, reported = ThreadSecrets(store, thread_id).read_all(), set()
    for row in store.scan([thread_id]):
        metadata = _lasting(row.metadata)
        for match in _matches(needle, metadata):
            if (match.path, match.text) not in reported:
                reported.add((match.path, match.text))
                path, excerpt = _shown(masked(metadata, secrets), match, needle)
                yield Hit(thread_id, row.ns, row.checkpoint_id, Checkpoint(row).step, (METADATA, *path), excerpt)


def _lasting(stored: bytes | None) -> dict[str, Value]:
    return {key: value for key, value in read_metadata(stored).items() if key not in STEP_METADATA}


def _matches(needle: Needle, metadata: dict[str, Value]) -> Iterator[Match]:
    """A key that matches gives its whole entry, with the position -1."""
    for key, value in metadata.items():
        if needle.text in key.casefold():
            yield Match((key,), repr(value), -1)
        else:
            yield from needle.matches(value, (key,))


def _shown(value: Value, match: Match, needle: Needle) -> tuple[Path, str]:
    """`value` is the masked metadata. The path ends where a secret begins."""
    for depth, part in enumerate(match.path, 1):
        value = value[part]
        if isinstance(value, Opaque):
            return match.path[:depth], _MASKED
    return match.path, preview(value) if match.position < 0 else needle.excerpt(match)
