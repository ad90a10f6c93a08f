"""Lengths of time as users write them."""

from datetime import timedelta

from explorer.history.times import parse_duration


def as_duration(value: timedelta | float | str) -> timedelta:
    """A number is seconds. Text is a number with a unit, such as `90s` or `30d`."""
    if isinstance(value, str):
        return parse_duration(value)
    return value if isinstance(value, timedelta) else timedelta(seconds=value)
