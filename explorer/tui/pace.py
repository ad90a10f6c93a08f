"""Lets background threads give way to the screen. They share the GIL with it, so they slow its frames."""

import threading
from typing import Protocol, cast

from textual.dom import DOMNode

_LONGEST_WAIT = 0.25


class Pace:
    """Every wait is bounded, so that work goes on when a key is held down or the screen never paints."""

    def __init__(self) -> None:
        self._has_painted, self._is_idle = threading.Event(), threading.Event()

    def key_came(self) -> None:
        self._is_idle.clear()

    def painted(self) -> None:
        self._has_painted.set()
        self._is_idle.set()

    def wait_for_first_frame(self) -> None:
        self._has_painted.wait(_LONGEST_WAIT)

    def give_way(self) -> None:
        """Waits until the last key's result is painted. It is for long work that no key has asked for."""
        if not self._is_idle.wait(_LONGEST_WAIT):
            self._is_idle.set()


class _PacedApp(Protocol):
    pace: Pace


def pace_of(node: DOMNode) -> Pace:
    return cast(_PacedApp, node.app).pace
