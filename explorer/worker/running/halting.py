"""Ends a task that must not go on, and stores neither a result nor an error for it."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from langgraph.config import get_config
from langgraph.errors import GraphInterrupt
from langgraph.types import PregelExecutableTask

from ..remedies import Advice
from ..saving.address import namespace_in


class Halt(BaseException):
    """As a BaseException, it passes retries, the handling of tool errors and the user's `except Exception`."""


class Halts:
    """Those of one run. After the first, no further task starts."""

    def __init__(self) -> None:
        self.cause: Advice | None = None
        self._namespaces: list[str] = []

    def halt(self, cause: Advice, ns: str = "") -> Halt:
        """To be raised inside the task."""
        self.cause = self.cause or cause
        with suppress(RuntimeError):  # a callback, or a thread of the user's own, may have no config
            ns = ns or namespace_in(get_config())
        self._namespaces.append(ns)
        return Halt(cause.text)

    @contextmanager
    def around(self, task: PregelExecutableTask) -> Iterator[None]:
        try:
            yield
        except BaseException as error:
            if not isinstance(error, Halt) and not self._is_halted(task):
                raise
        else:
            if not self._is_halted(task):  # its code may have caught the halt
                return
        raise GraphInterrupt(())  # without a question, it stores nothing

    def _is_halted(self, task: PregelExecutableTask) -> bool:
        return any(task.id in ns for ns in self._namespaces)
