"""The steps on a branch that changed a value, and who wrote it there."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from explorer.analysis.authors import Sighting, authors, authors_with_leaks, writing_tools
from explorer.errors import CannotRead, NotFound
from explorer.history import delta
from explorer.history.state import State
from explorer.history.state_reader import StateReader
from explorer.history.step import Step
from explorer.values.files import FILES
from explorer.values.model import ABSENT, Hidden, Opaque, Value, is_unreadable, item_id, same
from explorer.values.paths import Path, child, format_path, resolve


class Change(NamedTuple):
    step: Step
    nodes: list[str]
    """Empty where the rows that would tell are missing."""
    value: Value
    """ABSENT where the step removed it."""
    path: Path
    """Where the value was at that step: a message moves up when earlier ones are removed."""
    unreadable: Opaque | None = None
    """What hides the value here or just before, so that the step may have left it as it was."""
    guess: str = ""
    """The caveat of a DeltaChannel whose value, here or just before, depends on its reducer."""
    other_branch: tuple[str, ...] = ()
    """Those of `nodes` that wrote on another branch. Some releases of LangGraph let that leak into a DeltaChannel."""
    tools: tuple[str, ...] = ()
    """For an agent's files, the tools that wrote the value."""


def blame(
    reader: StateReader, start: Step, path: Path, on_step: Callable[[], object] = lambda: None
) -> Iterator[Change]:
    """Newest first, along the ancestors of `start`. `on_step` may raise to cancel."""
    tree = reader.readable(start).tree
    _resolve(reader.read(start), path)
    steps, channel = list(reader.timeline.ancestors(start)), str(path[0])
    is_raw = delta.is_unfolded(tree[channel]) and len(path) > 1
    snapshot = next((s for s in steps if channel in s.filled), None) if is_raw and path[1] == "snapshot" else None
    if snapshot and same(tree[channel]["snapshot"], reader.read(snapshot).values.get(channel)):
        yield from blame(reader, snapshot, (channel, *path[2:]), on_step)
        return
    ids, exact = _ids_along(tree, path), ABSENT
    newer: Sighting | None = None
    skipped: list[Change] = []
    for step, value in reader.channel_at(steps, channel):
        on_step()
        if isinstance(value, Opaque) and step.problem:
            skipped.append(Change(step, [], value, path, value))
            continue
        if reader.guessed_writes(step, channel):
            value = delta.spelled_like(value, exact)
        else:
            exact = value
        older = _follow(step, value, path, ids, is_raw=is_raw)
        if newer and not same(newer.trail[-1], older.trail[-1]) and not _only_took_a_snapshot(newer, older):
            yield _change(reader, newer, older, skipped)
        yield from skipped
        newer, skipped = older, []
        if is_raw and not delta.is_unfolded(value):  # the writes before a snapshot are numbered anew
            break
    if newer and newer.trail[-1] is not ABSENT:
        yield _change(reader, newer, None, skipped)
    yield from skipped


def _resolve(state: State, path: Path) -> Value:
    """Without its reducer, a DeltaChannel may well hold what is not found in it."""
    try:
        return resolve(state.tree, path)
    except NotFound:
        if (key := str(path[0])) not in state.guessed or _is_in_raw_writes(state.values[key], path):
            raise
    value, name = state.values[key], format_path([key])
    hint = f" Its writes are at {name}.writes." if delta.is_unfolded(value) else " By that guess, it is not there."
    raise CannotRead(f"{format_path(path)} is unknown here, because {name} is {delta.caveat(value)}.{hint}")


def _is_in_raw_writes(value: Value, path: Path) -> bool:
    return delta.is_unfolded(value) and path[1] in value


def _only_took_a_snapshot(newer: Sighting, older: Sighting) -> bool:
    """Whether raw writes became a snapshot in a step that wrote nothing there, such as a replay."""
    step, parent, channel = newer.step, older.step, str(newer.path[0])
    if delta.are_comparable(newer.trail[0], older.trail[0]) or channel in parent.pending_edits:
        return False
    if parent.step is None or (step.parent_checkpoint_id, step.step) != (parent.checkpoint_id, parent.step + 1):
        return False
    if step.source == "loop":
        return all(task.writes and channel not in task.writes for task in parent.all_tasks)
    return step.source == "input" or (step.source == "fork" and step.next == parent.next)


def previous_change(reader: StateReader, step: Step, path: Path) -> tuple[Step, Path] | None:
    return next(((change.step, change.path) for change in blame(reader, step, path) if change.step is not step), None)


def next_change(reader: StateReader, step: Step, path: Path) -> tuple[Step, Path] | None:
    """On the newest branch that goes through `step`."""
    tree = reader.readable(step).tree
    _resolve(reader.read(step), path)
    ids, first = _ids_along(tree, path), tree[str(path[0])]
    is_raw = delta.is_unfolded(first)
    last = _follow(step, first, path, ids, is_raw=is_raw)
    for later, channel in reader.channel_at(reader.timeline.descendants(step), str(path[0])):
        if is_raw and len(path) > 1 and not delta.is_unfolded(channel):
            break  # a write never changes, and the snapshot has taken it in
        if reader.guessed_writes(last.step, str(path[0])) and path[0] in later.filled:
            last = _follow(last.step, delta.spelled_like(last.trail[0], channel), path, ids, is_raw=is_raw)
        sighting = _follow(later, channel, path, ids, is_raw=is_raw)
        if not same(sighting.trail[-1], last.trail[-1]) and not _only_took_a_snapshot(sighting, last):
            return later, sighting.path
        last = sighting
    return None


def _ids_along(value: Value, path: Path) -> list[object]:
    """For each part of the path, the id by which that list item is followed. `[-1]` means whatever was last."""
    ids: list[object] = []
    for part in path:
        container, value = value, child(value, part)
        found = item_id(value) if isinstance(container, list) and isinstance(part, int) and part >= 0 else None
        is_unique = found is not None and sum(item_id(item) == found for item in container) == 1
        ids.append(found if is_unique else None)
    return ids


def _follow(step: Step, value: Value, path: Path, ids: list[object], *, is_raw: bool) -> Sighting:
    """`is_raw` says that the path leads into a DeltaChannel's writes, and not into the value that they make."""
    parts, trail = [path[0]], [value]
    if delta.is_unfolded(value) and not is_raw:
        value = Hidden.behind(delta.NO_REDUCER, (id(value.get("snapshot")), len(value["writes"])))
    for part, wanted in zip(path[1:], ids[1:], strict=True):
        found = child(value, part)
        if is_unreadable(value):
            found = value
        elif wanted is not None and item_id(found) != wanted:
            items = enumerate(value) if isinstance(value, list) else ()
            part, found = next(((n, item) for n, item in items if item_id(item) == wanted), (part, ABSENT))
        value = found
        parts.append(part)
        trail.append(value)
    return Sighting(step, tuple(parts), trail)


def _change(reader: StateReader, newer: Sighting, older: Sighting | None, skipped: list[Change]) -> Change:
    sides, channel = [newer, older] if older else [newer], str(newer.path[0])
    around = [side.trail[-1] for side in sides] + [change.value for change in skipped]
    # A value that appears or goes has changed, even if it cannot be read.
    is_certain = not skipped and (older is None or any(value is ABSENT for value in around))
    unreadable = None if is_certain else next(filter(is_unreadable, around), None)
    guess = next((delta.caveat(side.trail[0]) for side in sides if reader.guessed_writes(side.step, channel)), "")
    nodes, leaked = (older and authors_with_leaks(reader, newer, older)) or (authors(reader, newer, older), ())
    if older and older.trail[-1] is not ABSENT and not delta.are_comparable(newer.trail[0], older.trail[0]):
        # An edit stores a snapshot of every DeltaChannel, also of those that it leaves alone.
        unreadable, nodes = delta.NO_REDUCER, [] if newer.step.source in ("update", "fork") else nodes
    tools = (
        writing_tools(reader, newer, older) if older and channel == FILES and nodes not in (["edit"], ["input"]) else ()
    )
    return Change(newer.step, nodes, newer.trail[-1], newer.path, unreadable, guess, leaked, tools)
