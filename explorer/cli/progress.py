"""A bar for work that takes a while."""

import contextlib
import signal
import sys
from collections.abc import Callable, Iterator

from explorer.cli.output import console


@contextlib.contextmanager
def progress_bar(title: str) -> Iterator[Callable[[int, int], None]]:
    """Shows only on a terminal. Meanwhile `kill` unwinds as Ctrl-C does, so that drafts and readers are cleaned up."""
    previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        if not sys.stderr.isatty():
            yield lambda _done, _total: None
            return
        from rich.progress import BarColumn, Progress, TaskProgressColumn, TimeElapsedColumn

        columns = (title, BarColumn(), TaskProgressColumn(), TimeElapsedColumn())
        with Progress(*columns, console=console(stderr=True), transient=True) as bar:
            task = bar.add_task(title, total=None)
            yield lambda done, total: bar.update(task, completed=done, total=total or None)
    finally:
        signal.signal(signal.SIGTERM, previous)
