"""A set of 64-bit digests. Python's own takes 70 bytes for each, and a large database has millions."""

_LOOSE = 50_000
_BUCKET_BITS, _REST_BYTES = 16, 6
_LAST_BITS = 2**_BUCKET_BITS - 1


class Digests:
    """The newest are in a plain set. Of each other one, the last bits choose a bucket, which holds the rest."""

    def __init__(self) -> None:
        self._newest: set[int] = set()
        self._buckets: list[bytes] = []

    def __contains__(self, digest: int) -> bool:
        # A match across two neighbours is about as unlikely as two equal digests.
        return digest in self._newest or (
            bool(self._buckets) and (digest >> _BUCKET_BITS).to_bytes(_REST_BYTES) in self._buckets[digest & _LAST_BITS]
        )

    def add(self, digest: int) -> None:
        self._newest.add(digest)
        if len(self._newest) >= _LOOSE:
            self._buckets = self._buckets or [b""] * (_LAST_BITS + 1)
            for each in self._newest:
                self._buckets[each & _LAST_BITS] += (each >> _BUCKET_BITS).to_bytes(_REST_BYTES)
            self._newest.clear()
