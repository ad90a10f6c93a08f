"""Some savers, such as MongoDB's, number a channel's versions. The SQL savers cannot go on from a number."""

from collections.abc import Callable, Mapping
from typing import Any

from xxhash import xxh3_64_intdigest


def as_text(
    versions: Mapping[str, Any], seen: Mapping[str, Mapping[str, Any]], stored: Callable[[str], bytes]
) -> dict[str, Any]:
    """A checkpoint's two fields, with versions in the same order. Empty if they are text already.

    Two branches use the same numbers, and Postgres finds a value by its version. So each ends with a hash of the
    bytes that `stored` gives for its channel.
    """
    if not versions or not all(isinstance(version, int) for version in versions.values()):
        return {}
    texts = {name: f"{number:032}.{xxh3_64_intdigest(stored(name)):020}" for name, number in versions.items()}
    return {
        "channel_versions": texts,
        "versions_seen": {
            node: {name: texts[name] if n == versions.get(name) else f"{n:032}.0" for name, n in numbers.items()}
            for node, numbers in seen.items()
        },
    }
