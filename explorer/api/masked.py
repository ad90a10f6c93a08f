"""A thread as someone may see it who must not learn its secrets, also where they are in the state."""

import threading
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from explorer.analysis.folding import is_quiet
from explorer.analysis.search import Hit, Unread, describe_unread
from explorer.api.database import Database
from explorer.api.history import History
from explorer.api.search import Search
from explorer.errors import NotFound
from explorer.history.secrets import ThreadSecrets
from explorer.history.sends import input_hint
from explorer.history.state import State
from explorer.history.step import Step
from explorer.history.tasks import Task
from explorer.history.timeline import find_thread
from explorer.storage.batches import BATCH
from explorer.storage.store import ThreadKey
from explorer.values.brief import brief, masked_field, masked_start
from explorer.values.error_text import readable_error
from explorer.values.finding import Match, Needle
from explorer.values.masking import name_in, without
from explorer.values.messages import role_of
from explorer.values.model import ABSENT, Value
from explorer.values.paths import Path, lookup, resolve
from explorer.values.preview import preview
from explorer.worker.conventions import ERROR, INTERRUPT, MASK, NULL_TASK

__all__ = [
    "MASK",
    "TASKS",
    "KnownSecrets",
    "MaskedHit",
    "MaskedSearch",
    "Masker",
    "input_hint",
    "is_quiet",
    "name_at",
    "name_in",
    "resolve",
    "role_of",
    "tree_of",
]

TASKS, METADATA = "__tasks__", "__metadata__"
_REMEMBERED = 256
_FIRST_WAVE, _LARGEST_WAVE = 50, 15_000


class Masker(NamedTuple):
    """Masks the known secrets, and whatever has the form of one. `name` is a value's key, which may make it one."""

    secrets: Sequence[str] = ()

    def text(self, text: str) -> str:
        return str(without(self.secrets, text))

    def value(self, value: Value, name: Value = None) -> Value:
        return masked_field(self.secrets, name, value)

    def start(self, value: Value, width: int, name: Value = None) -> Value:
        return masked_start(self.secrets, name, value, width)

    def line(self, value: Value, width: int | None, name: Value = None) -> str:
        """Without a width, nothing is cut."""
        return brief(self.secrets, name, value, width) if width else preview(self.value(value, name), 2**40)


class KnownSecrets:
    """Each thread's secrets. Finding them all means reading every row, so they are kept until the thread changes."""

    def __init__(self) -> None:
        self._known: dict[ThreadKey, tuple[str, ...]] = {}
        self._lock = threading.Lock()

    def masker(self, database: Database, thread_id: str) -> Masker:
        key = find_thread(database.store, thread_id)
        if (found := self._known.get(key)) is None:
            found = ThreadSecrets(database.store, thread_id).read_all()
            with self._lock:
                self._known = dict([*self._known.items(), (key, found)][-_REMEMBERED:])
        return Masker(found)

    def history(self, database: Database, thread_id: str, ns: str = "") -> tuple[History, Masker]:
        """Its errors, summaries and findings are masked with all of them, before they are cut."""
        masker = self.masker(database, thread_id)
        history = database.history_or_outermost(thread_id, ns)
        history.secrets.adopt(masker.secrets)
        return history, masker


def tree_of(step: Step, key: object = None) -> dict[str, Value]:
    """The state, with the step's tasks and metadata beside it. With `key`, only what a path from there needs."""
    tree = dict(step.state.tree)
    if key is None or key == TASKS or key not in tree:
        tree[TASKS] = [_task_record(task, step.state) for task in _tasks(step)]
        tree[METADATA] = step.metadata
    return tree


def name_at(tree: Value, path: Path) -> Value:
    return name_in(lookup(tree, path[:-1]), path[-1], name_at(tree, path[:-1])) if path else None


def _tasks(step: Step) -> list[Task]:
    return [*step.all_tasks, *([Task(NULL_TASK, "(a Command's update)")] if step.pending_edits else [])]


def _task_record(task: Task, state: State) -> dict[str, Value]:
    written: dict[str, list[Value]] = {}
    for write in state.output_of(task.id):
        written.setdefault(write.channel, []).append(write.value)
    questions = [{"id": each.id, "value": each.value, "schema": each.schema} for each in task.interrupts]
    record = {
        "name": task.name,
        "status": task.status,
        "error": task.error and readable_error(task.error),
        "questions": questions or None,
        "writes": {channel: values if values[1:] else values[0] for channel, values in written.items()} or None,
        "ns": list(task.subgraphs) or None,
        "id": task.id,
        "input": state.input_of(task),
    }
    return {key: value for key, value in record.items() if value is not None and value is not ABSENT}


class MaskedHit(NamedTuple):
    thread_id: str
    ns: str
    checkpoint: str
    """Its short id."""
    path: Path
    """Into `tree_of` the step."""
    offset: int
    """Where the text is in the masked value."""
    excerpt: str


class MaskedSearch:
    """Finds only what is left after masking, so that no series of searches can spell a secret out.

    Between two hits it holds no process and no open read, so a caller may pause there for long.
    """

    def __init__(
        self, database: Database, known: KnownSecrets, text: str, keys: Sequence[ThreadKey], tick: Callable[[], object]
    ) -> None:
        """`tick` is called often, and may raise to cancel."""
        self._database, self._known, self._text, self._keys, self._tick = database, known, text, keys, tick
        self._needle = Needle(text)
        self._unread: list[Unread] = []

    @property
    def caveat(self) -> str:
        return describe_unread(self._unread)

    def __iter__(self) -> Iterator[MaskedHit]:
        place, opened = None, None
        for hit in self._candidates():
            self._tick()
            try:
                if opened is None or place != (hit.thread_id, hit.ns):
                    opened = self._known.history(self._database, hit.thread_id, hit.ns)
                    place = hit.thread_id, hit.ns
                found = self._confirmed(hit, *opened)
            except NotFound:  # deleted since
                continue
            if found:
                yield found

    def _candidates(self) -> Iterator[Hit]:
        start, size = 0, _FIRST_WAVE
        while wave := self._keys[start : start + size]:
            search = Search(self._database.readers, self._text, wave)
            hits = []
            # Several cores can only be stopped at a hit, and would not share a small wave anyway.
            for found in search if len(wave) > BATCH else search.with_progress():
                self._tick()
                hits += [found] if isinstance(found, Hit) else []
            self._tick()
            self._unread += search.unread
            yield from hits
            start, size = start + size, min(size * 16, _LARGEST_WAVE)

    def _confirmed(self, hit: Hit, history: History, masker: Masker) -> MaskedHit | None:
        for path, name, value in _places(hit, history.find(hit.checkpoint_id)):
            for match in self._needle.matches(value, ()) if not isinstance(value, dict | list) else ():
                if shown := self._outside_masks(masker.value(match.text, name)):
                    path = tuple(masker.text(part) if isinstance(part, str) else part for part in path)
                    short = history.short_id(hit.checkpoint_id)
                    return MaskedHit(hit.thread_id, hit.ns, short, path, shown.position, self._needle.excerpt(shown))
        return None

    def _outside_masks(self, text: str) -> Match | None:
        """The mask's own letters must not confirm a hit that lies behind it."""
        folded, wanted = text.casefold(), self._needle.text
        filler = next(chr(code) for code in range(len(wanted) + 1) if chr(code) not in wanted)
        position = folded.replace(MASK, filler * len(MASK)).find(wanted)
        return Match((), text, position) if position >= 0 else None


def _places(hit: Hit, step: Step) -> Iterator[tuple[Path, Value, Value]]:
    """Where in `tree_of` the hit may be, with the name and the value there."""
    if hit.task_id is None:
        tree = step.state.tree
        yield hit.path, name_at(tree, hit.path), lookup(tree, hit.path)
        return
    channel, *rest = hit.path
    for index, task in enumerate(_tasks(step)):
        if task.id != hit.task_id:
            continue
        record = _task_record(task, step.state)
        paths: list[Path]
        if channel == ERROR:
            yield from (((TASKS, index, "error"), None, text) for text in (record.get("error"), task.error))
            paths = []
        elif channel == INTERRUPT:
            paths = [("questions", n, "value", *rest) for n in range(len(task.interrupts))]
        else:
            count = sum(write.channel == channel for write in step.state.output_of(task.id))
            paths = [("writes", channel, *([n] if count > 1 else []), *rest) for n in range(count)]
        for path in paths:
            name = name_at(record, path) if rest else channel
            yield (TASKS, index, *path), name, lookup(record, path)
