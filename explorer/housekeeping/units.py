"""Amounts, for people."""

from datetime import timedelta

_UNITS = ((86400, "day"), (3600, "hour"), (60, "minute"))


def byte_size(count: int) -> str:
    for unit, size in (("TB", 1e12), ("GB", 1e9), ("MB", 1e6), ("kB", 1e3)):
        if count >= size * 0.99995:
            return f"{count / size:.1f} {unit}"
    return f"{count} B"


def span(age: timedelta) -> str:
    """As it is typed: `30d`."""
    amount, unit = _in_largest_unit(age)
    return f"{amount:g}{unit[0]}"


def spelled_span(age: timedelta) -> str:
    """`6 minutes`, since `6m` could be taken for months."""
    amount, unit = _in_largest_unit(age)
    return f"{amount:,.12g} {unit}{'' if amount == 1 else 's'}"


def _in_largest_unit(age: timedelta) -> tuple[float, str]:
    seconds = age.total_seconds()
    size, unit = next((pair for pair in _UNITS if seconds and seconds % pair[0] == 0), (1, "second"))
    return seconds / size, unit
