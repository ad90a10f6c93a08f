"""A bar for work that takes a while."""

import contextlib
import signal
from collections.abc import Callable, Iterator

from rich.progress import BarColumn, Progress, TaskProgressColumn, TimeElapsedColumn

from explorer.cli.output import console


@contextlib.contextmanager
def progress_bar(title: str) -> Iterator[Callable[[int, int], None]]:
    """Shows only on a terminal. Meanwhile `kill` unwinds as Ctrl-C does, so that drafts and readers are cleaned up."""
    log = console(stderr=True)
    columns = (title, BarColumn(), TaskProgressColumn(), TimeElapsedColumn())
    previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with Progress(*columns, console=log, transient=True, disable=not log.is_terminal) as bar:
            task = bar.add_task(title, total=None)
            yield lambda done, total: bar.update(task, completed=done, total=total or None)
    finally:
        signal.signal(signal.SIGTERM, previous)
