"""How long work reports, and is cancelled."""

from collections.abc import Callable

Progress = Callable[[int, int], object]
"""Takes how much is done, and of how much; 0 of 0 where that is unknown. It may raise to cancel."""


def unwatched(done: int, total: int) -> None:
    pass
