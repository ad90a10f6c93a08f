"""What the user can ask for. `head_id` is the head that they saw: if the thread has moved since, nothing is done."""

import json
import re
from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal, cast

from explorer.errors import BadInput, Remedy
from explorer.history.state_reader import StateReader
from explorer.history.step import Step
from explorer.history.timeline import Timeline
from explorer.values.paths import parse_path
from explorer.values.plain import to_json
from explorer.worker import protocol
from explorer.worker.conventions import START

_RANGE = re.compile(r"(.+)\[ *(-?[0-9]{1,20})? *: *(-?[0-9]{1,20})? *\]")


@dataclass(frozen=True)
class Edit:
    operation: Literal["set", "append", "insert", "remove"]
    path: str
    """To set or remove, it may end in a range such as `[0:40]`. To insert, it ends in the index to insert before."""
    text: str = ""
    """As typed: JSON, or plain text where the field holds text."""


@dataclass(frozen=True)
class Rename:
    """What a deploy has renamed. A class is named with its module, and a node that becomes `__end__` is dropped."""

    kind: Literal["node", "key", "class"]
    old: str
    new: str

    @classmethod
    def typed(cls, kind: Literal["node", "key", "class"], text: str) -> "Rename":
        old, _, new = text.partition("=")
        return cls(kind, old.strip(), new.strip())


@dataclass(frozen=True)
class Reply:
    """An answer to a question, or the result of a task."""

    value: Any
    target: str | None = None
    """A node's name, or the beginning of the question's or the task's id. A lone question needs none."""

    @classmethod
    def typed(cls, text: str, target: str | None = None) -> "Reply":
        """From JSON. Anything else is text, unless it was plainly meant as JSON."""
        try:
            return cls(json.loads(text), target)
        except ValueError as error:
            if text.lstrip().startswith(("{", "[", '"')):
                raise BadInput(f"{text[:80]!r} is not JSON: {error}.") from None
            return cls(text, target)


@dataclass(frozen=True)
class Resume:
    thread_id: str
    _: KW_ONLY
    head_id: str | None = None
    answers: tuple[Reply, ...] = ()
    results: tuple[Reply, ...] = ()
    step: bool = False
    until: tuple[str, ...] = ()


@dataclass(frozen=True)
class Replay:
    thread_id: str
    checkpoint: str
    _: KW_ONLY
    ns: str = ""
    head_id: str | None = None
    answers: tuple[Reply, ...] = ()
    task: str | None = None
    """Only this task runs again, and its siblings' results are reused."""
    rerun: bool = False
    """In a subgraph: the siblings of the tasks around it run again too."""
    new_thread: str | None = None
    step: bool = False
    until: tuple[str, ...] = ()


@dataclass(frozen=True)
class Fork:
    thread_id: str
    checkpoint: str | None = None
    _: KW_ONLY
    ns: str = ""
    head_id: str | None = None
    edits: tuple[Edit, ...] = ()
    renames: tuple[Rename, ...] = ()
    """They are made before the edits."""
    batch: str | None = None
    """The mark that it shares with the same fork of other threads."""
    as_node: str | None = None
    keep_schedule: bool = False
    keep_questions: bool = False
    """Refuses a fork that would lose a waiting question, and lets a failed task keep its answers."""
    ask_again: tuple[str, ...] = ()
    """With `keep_questions`: the ids of failed tasks whose last answer is taken back."""
    rerun: bool = False
    new_thread: str | None = None
    run: bool = False
    step: bool = False
    until: tuple[str, ...] = ()


@dataclass(frozen=True)
class Restore:
    """Makes an old head the head again, with its results, errors and questions."""

    thread_id: str
    checkpoint: str
    _: KW_ONLY
    head_id: str | None = None


@dataclass(frozen=True)
class SendInput:
    """Runs the thread on a user's message, or on any other input."""

    thread_id: str
    text: str | None = None
    _: KW_ONLY
    input: Any = None
    create: bool = False
    head_id: str | None = None
    step: bool = False
    until: tuple[str, ...] = ()


Action = SendInput | Resume | Replay | Fork | Restore


def for_worker(action: Action) -> protocol.Action:
    """Refuses an action whose fields do not go together."""
    blank = Fork(action.thread_id)
    fork = action if isinstance(action, Fork) else blank
    running = blank if isinstance(action, Restore) else action
    new_thread = action.new_thread if isinstance(action, Fork | Replay) else None
    answers = action.answers if isinstance(action, Resume | Replay) else ()
    results = action.results if isinstance(action, Resume) else ()
    if fork.as_node is not None and fork.keep_schedule:
        raise BadInput("An edit that counts as made by a node cannot go with keeping the schedule.", Remedy.NO_AS_NODE)
    if new_thread is not None and not new_thread.strip():
        raise BadInput("The new thread needs an id.")
    sent = _checked(action) if isinstance(action, SendInput) else None
    return protocol.Action(
        kind="send" if sent else cast(Any, type(action).__name__.lower()),
        answers=[protocol.GivenValue(each.value, each.target) for each in answers],
        results=[protocol.GivenValue(each.value, each.target) for each in results],
        edits=list(map(_edit_for_worker, fork.edits)),
        shown_values={},
        as_node=fork.as_node,
        keep_schedule=fork.keep_schedule,
        keep_questions=fork.keep_questions,
        ask_again=list(fork.ask_again),
        rerun=isinstance(action, Fork | Replay) and action.rerun,
        task=action.task if isinstance(action, Replay) else None,
        new_thread=new_thread,
        run=isinstance(action, Resume | Replay | SendInput) or fork.run or running.step or bool(running.until),
        step=running.step,
        until=list(running.until),
        text=sent.text if sent else None,
        input=sent.input if sent else None,
        renames=_renames_for_worker(fork),
        batch=fork.batch,
    )


def _checked(action: SendInput) -> SendInput:
    if (action.text is None) == (action.input is None):
        raise BadInput("Give either the text of a message or the whole input.")
    if action.text is not None and not (isinstance(action.text, str) and action.text.strip()):
        raise BadInput("The message is empty, or is not text.")
    if not action.thread_id.strip():
        raise BadInput("The new thread needs an id.")
    return action


def _renames_for_worker(fork: Fork) -> tuple[protocol.Rename, ...]:
    renames = tuple(dict.fromkeys(protocol.Rename(each.kind, each.old, each.new) for each in fork.renames))
    for kind, old, new in renames:
        if not (old and new):
            raise BadInput(f"A {kind} is renamed as OLD=NEW, and {old or new!r} is only one of the two.")
        if sum(each[:2] == (kind, old) for each in renames) > 1:
            raise BadInput(f"The {kind} {old!r} cannot get two new names.")
        if kind != "class" and old.startswith("__"):
            raise BadInput(f"{old} is LangGraph's own, and cannot be renamed.")
    if renames and fork.ns:
        raise BadInput("A rename covers the thread with all its subgraphs, so it cannot start inside one.")
    return renames


def _edit_for_worker(edit: Edit) -> protocol.Edit:
    ranged = _RANGE.fullmatch(edit.path.strip())
    path = [*parse_path(ranged[1]), 0] if ranged else list(parse_path(edit.path))
    if ranged and edit.operation not in ("set", "remove"):
        raise BadInput(f"Cannot {edit.operation} {edit.path}: a range can only be set or removed.")
    if edit.operation == "insert" and not (path[1:] and isinstance(path[-1], int)):
        raise BadInput(f"Cannot insert {edit.path}: end the path in the index to insert before, as in messages[2].")
    span = [int(end) if end else None for end in ranged.groups()[1:]] if ranged else None
    return protocol.Edit(edit.operation, path, edit.path, edit.text, span)


def starting_point(action: Action) -> tuple[str, str | None]:
    """The namespace, and the checkpoint as the user named it. None stands for the head."""
    ns = action.ns if isinstance(action, Fork | Replay) else ""
    return ns, None if isinstance(action, Resume | SendInput) else action.checkpoint


def shown_values(edits: list[protocol.Edit], timeline: Timeline, step: Step) -> dict[str, Any]:
    """What `show` prints for each key that a path leads into, so that the worker edits that very item."""
    entered = {edit.path[0] for edit in edits if len(edit.path) > 1}
    tree = StateReader(timeline).read(step).tree if entered else {}
    return {key: to_json(value) for key, value in tree.items() if key in entered or key == START}
