"""A set of 64-bit digests. Python's own takes 70 bytes for each, and a large database has millions."""

_LOOSE = 200_000
_BUCKETS = 2**14


class Digests:
    """The newest are in a plain set, and the others are packed end to end, by their last bits."""

    def __init__(self) -> None:
        self._newest: set[int] = set()
        self._buckets: list[bytearray] = []

    def __contains__(self, digest: int) -> bool:
        # A match across two neighbours is as unlikely as two equal digests.
        return digest in self._newest or (
            bool(self._buckets) and digest.to_bytes(8, "little") in self._buckets[digest % _BUCKETS]
        )

    def add(self, digest: int) -> None:
        self._newest.add(digest)
        if len(self._newest) >= _LOOSE:
            self._buckets = self._buckets or [bytearray() for _ in range(_BUCKETS)]
            for each in self._newest:
                self._buckets[each % _BUCKETS] += each.to_bytes(8, "little")
            self._newest.clear()
