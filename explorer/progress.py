"""How long work reports, and is cancelled."""

from collections.abc import Callable

ProgressCallback = Callable[[int, int], object]
"""Takes how much is done, and of how much; 0 of 0 where that is unknown. It may raise to cancel."""


def no_progress(done: int, total: int) -> None:
    pass
