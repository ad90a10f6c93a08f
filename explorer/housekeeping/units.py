"""Amounts, for people."""

from datetime import timedelta

_UNITS = ((86400, "d"), (3600, "h"), (60, "m"))


def byte_size(count: int) -> str:
    for unit, size in (("TB", 1e12), ("GB", 1e9), ("MB", 1e6), ("kB", 1e3)):
        if count >= size * 0.99995:
            return f"{count / size:.1f} {unit}"
    return f"{count} B"


def span(age: timedelta) -> str:
    """As it is typed: `30d`."""
    seconds = age.total_seconds()
    size, unit = next((pair for pair in _UNITS if seconds and seconds % pair[0] == 0), (1, "s"))
    return f"{seconds / size:g}{unit}"
