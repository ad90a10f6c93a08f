"""What differs between two checkpoints, of one thread or of two."""

from collections.abc import Iterator
from itertools import islice, takewhile
from typing import NamedTuple

from explorer.analysis.diff import Difference, diff, diff_runs
from explorer.errors import CannotRead
from explorer.history import delta
from explorer.history.state import State
from explorer.history.state_reader import StateReader
from explorer.history.step import Step
from explorer.values.files import FILES, is_file
from explorer.values.messages import is_conversation
from explorer.values.model import ABSENT, Value, same
from explorer.values.paths import Path, lookup


class Comparison(NamedTuple):
    differences: Iterator[Difference]
    guessed: dict[str, str]
    """The keys whose differences rest on a guess at a DeltaChannel's reducer, each with its caveat."""
    is_exact: bool = True
    """False for two runs, whose ids, timings and usage are not compared."""


def compare_with_parent(reader: StateReader, step: Step) -> Comparison:
    """At a thread's first checkpoint, everything counts as added."""
    parent = reader.timeline.get(step.parent_checkpoint_id)
    if parent is None and step.parent_checkpoint_id:
        raise CannotRead("The parent of this checkpoint is missing, so what changed is unknown.")
    return _compare(reader.readable(parent) if parent else State(), reader.readable(step), is_exact=True)


def compare(reader: StateReader, step: Step, other_reader: StateReader, other: Step) -> Comparison:
    """Exact if one step led to the other. Otherwise they belong to two runs."""
    is_exact = reader is other_reader and _share_a_branch(reader, step, other)
    return _compare(reader.readable(step), other_reader.readable(other), is_exact=is_exact)


def first_change(old: State, new: State) -> Path | None:
    """A changed value that a fork can edit, and not a message if there is another."""
    tree = new.tree
    changes = islice(diff(_values_beside(old, new), tree | _values_beside(new, old)), 50)
    paths = [found.path for found in changes if found.kind != "removed" and found.path[0] in tree]
    path = min(paths, key=lambda path: is_conversation(tree[str(path[0])]), default=None)
    if path and delta.is_unfolded(tree[str(path[0])]):
        return path[:1]
    return (*path[:2], "content") if path and path[0] == FILES and is_file(lookup(tree, path[:2])) else path


def _share_a_branch(reader: StateReader, one: Step, other: Step) -> bool:
    older, newer = sorted((one, other), key=lambda step: step.checkpoint_id)
    between = takewhile(lambda step: step.checkpoint_id >= older.checkpoint_id, reader.timeline.ancestors(newer))
    return older.checkpoint_id == newer.checkpoint_id or any(
        step.parent_checkpoint_id == older.checkpoint_id for step in between
    )


def _compare(old: State, new: State, *, is_exact: bool) -> Comparison:
    before, after = _values_beside(old, new), _values_beside(new, old)
    guessed = {
        key: delta.caveat((new if key in new.guessed else old).values[key])
        for key in old.guessed | new.guessed
        if old.guessed.get(key) != new.guessed.get(key) or not same(before[key], after[key])
    }
    return Comparison((diff if is_exact else diff_runs)(before, after), guessed, is_exact)


def _values_beside(state: State, other: State) -> dict[str, Value]:
    """The state's values, without the differences that come only from how a DeltaChannel is stored."""
    values = dict(state.values)
    for key in state.guessed:
        values[key] = delta.spelled_like(values[key], other.values.get(key, ABSENT))
    files = other.values.get(FILES)
    if type(files) is dict and (FILES in other.guessed or (files and all(map(is_file, files.values())))):
        values.setdefault(FILES, {})  # so that the first file has its own path, like every later one
    return values
