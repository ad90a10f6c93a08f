"""Lengths of time as users write them."""

from datetime import timedelta
from typing import Literal

from explorer.errors import BadInput
from explorer.history.times import parse_duration

Duration = timedelta | str | Literal[0]


def as_duration(value: Duration) -> timedelta:
    """Text is a number with a unit, such as `90s` or `30d`. A bare 30 is refused, since it may well mean days."""
    if isinstance(value, str):
        return parse_duration(value)
    if isinstance(value, timedelta) and value >= timedelta():
        return value
    if value == 0:
        return timedelta()
    raise BadInput(f'{value!r} is not a duration. Give text such as "30d", or a timedelta that is not negative.')
