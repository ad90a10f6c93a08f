"""Rules threads out of a search by their stored bytes, at a fraction of the cost of reading them step by step."""

from collections.abc import Iterator, Sequence
from functools import partial

from explorer.history.checkpoint import stored_values
from explorer.storage.store import FOLDED_CHECKPOINTS, BareBlobs, BareCheckpoint, BareWrite, Store, ThreadKey
from explorer.values.decode import decode
from explorer.values.finding import Needle, points_elsewhere
from explorer.worker.conventions import ERROR, INTERRUPT

_LONG_LIST = 0xDC  # msgpack's tag, which two bytes of length follow
_PIECES_AT_ONCE = 64
_SAMPLE = 12  # threads


def worth_searching(store: Store, keys: Sequence[ThreadKey], text: str) -> list[str]:
    """The ids of all but those threads in which a search would find nothing, and could read everything."""
    blobs, needle, skipped = store.bare_blobs(), Needle(text), set[str]()
    if blobs and needle.shows_in_bytes:
        short = [key.thread_id for key in keys if key.checkpoints <= FOLDED_CHECKPOINTS]
        skipped.update(_ruled_out(blobs, short[:_SAMPLE], needle))
        if len(skipped) >= _SAMPLE // 3:  # a word that most threads hold would only have them read twice
            skipped.update(_ruled_out(blobs, short[_SAMPLE:], needle))
    return [key.thread_id for key in keys if key.thread_id not in skipped]


def _ruled_out(blobs: BareBlobs, thread_ids: list[str], needle: Needle) -> list[str]:
    may_hold = blobs.fold_checkpoints(thread_ids, partial(_may_be_in_checkpoints, needle))
    may_hold = blobs.fold_writes(
        [each for each, may in may_hold.items() if not may], partial(_may_be_in_writes, needle)
    )
    return [each for each, may in may_hold.items() if not may]


def _may_be_in_checkpoints(needle: Needle, checkpoints: Iterator[BareCheckpoint]) -> bool:
    latest: dict[str, bytes] = {}
    replaced: list[bytes] = []
    for _, data, _ in checkpoints:
        if (values := stored_values(data)) is None:
            return True
        for channel, raw in values.items():
            old = latest.get(channel)
            new = latest[channel] = bytes(raw)
            if old is None or old == new:
                continue
            header = 3 if old[0] == _LONG_LIST else 1
            if not new.startswith(old[header:], header):  # most lists only grow
                replaced.append(old)
        if len(replaced) > _PIECES_AT_ONCE:
            if _may_be_in(needle, replaced):
                return True
            replaced.clear()
    return _may_be_in(needle, [*replaced, *latest.values()])


def _may_be_in_writes(needle: Needle, writes: Iterator[BareWrite]) -> bool:
    pieces: list[bytes] = []
    for _, data, channel in writes:
        if data is None or channel == ERROR:  # an error is also searched as it is shown, without its escapes
            return True
        if channel == INTERRUPT:
            needle.unread.clear()
            if any(needle.matches(decode("msgpack", data), ())) or needle.unread:
                return True
        pieces.append(data)
        if len(pieces) > _PIECES_AT_ONCE:
            if _may_be_in(needle, pieces):
                return True
            pieces.clear()
    return _may_be_in(needle, pieces)


def _may_be_in(needle: Needle, pieces: list[bytes]) -> bool:
    return any(map(points_elsewhere, pieces)) or needle.is_in_bytes(b"".join(pieces))
