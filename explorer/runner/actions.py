"""What the user can ask for. `head_id` is the head that they saw: if the thread has moved since, nothing is done."""

import json
from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal

from explorer.errors import BadInput, Remedy
from explorer.history.channels import START
from explorer.history.state_reader import StateReader
from explorer.history.step import Step
from explorer.history.timeline import Timeline
from explorer.values.paths import parse_path
from explorer.values.plain import to_json


@dataclass(frozen=True)
class Edit:
    operation: Literal["set", "append", "remove"]
    path: str
    text: str = ""
    """As typed: JSON, or plain text where the field holds text."""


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
    as_node: str | None = None
    keep_schedule: bool = False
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


Action = Resume | Replay | Fork | Restore

_DEFAULTS: dict[str, Any] = {**vars(Resume("")), **vars(Fork(""))}


def spelled_out(action: Action) -> dict[str, Any]:
    """The action for the worker: plain data, with every field that any action has."""
    fields = {**_DEFAULTS, **vars(action), "kind": type(action).__name__.lower()}
    if fields["as_node"] is not None and fields["keep_schedule"]:
        raise BadInput("An edit that counts as made by a node cannot go with keeping the schedule.", Remedy.NO_AS_NODE)
    if fields["new_thread"] is not None and not fields["new_thread"].strip():
        raise BadInput("The new thread needs an id.")
    fields["run"] = isinstance(action, Resume | Replay) or fields["run"] or fields["step"] or bool(fields["until"])
    fields["edits"] = [{**vars(edit), "path": parse_path(edit.path), "shown": edit.path} for edit in fields["edits"]]
    return {**fields, **{key: list(map(vars, fields[key])) for key in ("answers", "results")}}


def with_shown_values(edits: list[dict[str, Any]], timeline: Timeline, step: Step) -> list[dict[str, Any]]:
    """Adds what `show` prints for each key that a path leads into, so that the worker edits that very item."""
    entered = {edit["path"][0] for edit in edits if len(edit["path"]) > 1}
    tree = StateReader(timeline).read(step).tree if entered else {}
    shown = {key: to_json(value) for key, value in tree.items() if key in entered or key == START}
    return [{**edits[0], "shown_values": shown}, *edits[1:]] if shown else edits
