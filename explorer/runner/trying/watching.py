"""Notices a save of any file that a try used, and works out what changed since the try before."""

import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple, Self

from explorer.analysis.diff import Difference, diff_runs
from explorer.runner.preloading import preloading
from explorer.runner.project import settings_files
from explorer.runner.trying.results import TaskResult, differences_between
from explorer.values.model import ABSENT, Value
from explorer.worker.protocol import FileUsed
from explorer.worker.reloading.stamps import stamp

_PAUSE = 0.01  # seconds between looks, which is also enough for an editor to finish writing
_PAUSE_PER_FILE = 0.0001
_OWN_DOING = 3  # a data file that changes during this many tries in a row is written by a program that they start


class FileWatch:
    """Make it before the first rehearsal, and call `begin` before each. It keeps the libraries imported."""

    def __init__(self, location: str | None = None) -> None:
        """`location` is the database's, which may be the folder of another project's `langgraph dev`."""
        self._location = location
        self._stamps: dict[str, str] = {}
        self._written: set[str] = set()
        self._overtaken: Counter[str] = Counter()
        self._stop_preloading: Callable[[], None] | None = preloading.use()
        preloading.listeners.append(self._used)

    def begin(self) -> None:
        """Earlier modules stay watched, since a try that cannot load does not reach them all."""
        if self.restless:  # one that has changed between tries is the user's after all
            self._overtaken -= Counter(dict.fromkeys(self._changes(), _OWN_DOING))
        kept = [
            *map(str, settings_files(self._location)),
            *(path for path in list(self._stamps) if path.endswith(".py")),
        ]
        self._stamps = {path: stamp(path) for path in kept}

    def _used(self, file: FileUsed) -> None:
        if file.is_written:
            self._written.add(file.path)
        else:
            self._stamps.setdefault(file.path, file.stamp)

    @property
    def has_code(self) -> bool:
        """Whether any of the user's modules was read."""
        return any(path.endswith(".py") for path in list(self._stamps))

    @property
    def restless(self) -> list[str]:
        """The data files whose changes during a try do not count, or it would start itself for ever."""
        return [path for path, times in self._overtaken.items() if times >= _OWN_DOING]

    def _changes(self) -> dict[str, str]:
        found = ((path, then, stamp(path)) for path, then in list(self._stamps.items()))
        return {path: now for path, then, now in found if now != then and path not in self._written}

    def saved(self) -> list[Path]:
        """The files that have changed since the try read them. What it writes itself does not count."""
        return sorted(map(Path, self._changes()))

    def wait(self, until: threading.Event | None = None) -> list[Path]:
        """Blocks until a save is complete. During a try, `until` is set at its end."""
        seen: dict[str, str] = {}
        ignored = self.restless if until else []
        while (changes := {p: now for p, now in self._changes().items() if p not in ignored}) != seen or not changes:
            if until and until.is_set():
                return []
            seen = changes
            time.sleep(max(_PAUSE, len(self._stamps) * _PAUSE_PER_FILE))
        return sorted(map(Path, changes))

    @contextmanager
    def superseding(self, cancel: Callable[[], object]) -> Iterator[None]:
        """A save during the block calls `cancel`, from another thread."""
        ended = threading.Event()

        def watch() -> None:
            if self.wait(ended) and not ended.is_set():
                cancel()

        threading.Thread(target=watch, daemon=True).start()
        try:
            yield
        finally:
            ended.set()
            data = (path for path in self._changes() if not path.endswith(".py"))
            self._overtaken = Counter({path: min(self._overtaken[path] + 1, _OWN_DOING) for path in data})
            self._stamps |= {path: stamp(path) for path in self.restless}

    def close(self) -> None:
        if stop := self._stop_preloading:
            self._stop_preloading = None
            preloading.listeners.remove(self._used)
            stop()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class Change(NamedTuple):
    """One task in two tries. A side is None if the task did not run in that try."""

    before: TaskResult | None
    after: TaskResult | None
    output: tuple[Difference, ...] = ()
    prompt: tuple[Difference, ...] = ()
    """In the request of its first model call."""


def changes_since(before: tuple[TaskResult, ...], after: tuple[TaskResult, ...]) -> list[Change]:
    """Only the tasks that came out differently. Of several attempts, the first counts."""
    earlier, changes = _by_place(before), []
    for place, new in _by_place(after).items():
        if (old := earlier.pop(place, None)) is None:
            changes.append(Change(None, new))
            continue
        has_both = old.output is not ABSENT and new.output is not ABSENT
        output = differences_between(old.output, new.output) if has_both else []
        output += diff_runs({"asks": list(old.questions)}, {"asks": list(new.questions)})
        prompt = tuple(diff_runs(_request(old), _request(new))) if old.model_calls and new.model_calls else ()
        if output or prompt or (old.verdict, old.error, old.reason) != (new.verdict, new.error, new.reason):
            changes.append(Change(old, new, tuple(output), prompt))
    return changes + [Change(old, None) for old in earlier.values()]


def _by_place(results: tuple[TaskResult, ...]) -> dict[tuple[int, str, int], TaskResult]:
    """A task without a record has a new id each time."""
    counts, found = Counter[tuple[int, str]](), {}
    for result in results:
        if result.attempt == 1:
            counts[result.step, result.name] += 1
            found[result.step, result.name, counts[result.step, result.name]] = result
    return found


def _request(result: TaskResult) -> Value:
    call = result.model_calls[0]
    return {"prompt": call.messages, "tools": call.tools, "options": call.options, "model": call.model}
