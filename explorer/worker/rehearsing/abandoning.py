"""Gives up a turn: the finished tasks' updates are kept, and nothing is due any more."""

from ..conventions import END, NO_WRITES, SENDS, START, TRIGGER_PREFIXES
from ..errors import refusing
from ..graphs.snapshot import Snapshot, read_snapshot
from .branching import Branching
from .deriving import Derived, derive


def abandoned(start: Snapshot, edit: Derived, *, keep_results: bool) -> Derived:
    """LangGraph's own `update_state(None, as_node=END)` would leave joins waiting, and follow finished tasks' edges."""
    if keep_results and any(task.output and task.name != START for task in start.tasks):
        edit = _with_results(start, edit)
    checkpoint = edit.checkpoint
    values, versions = checkpoint["channel_values"], checkpoint["channel_versions"]
    for name in [name for name in values if name in (START, SENDS) or name.startswith(TRIGGER_PREFIXES)]:
        del values[name]
        if name in versions:  # Postgres finds a value by its version
            versions[name] = start.thread.saver.get_next_version(max(versions.values()), None)
    checkpoint["updated_channels"] = []
    return edit


def _with_results(start: Snapshot, edit: Derived) -> Derived:
    scratch, trial = start.thread.scratch(), edit.trial
    scratch.saver.put(scratch.at(start.ns, start.id), edit.checkpoint, trial.saved.metadata, {})
    branching, edited = Branching(scratch, "fork"), read_snapshot(scratch, start.ns)
    branching.find_origins(start, edited)
    keys = start.graph.stream_channels_list
    for task in edited.tasks:
        if (old := branching.origins.get(task.id)) and old.output and task.name != START:
            task.write([row for row in old.output if row[0] in keys] or [(NO_WRITES, None)])
    with refusing("The graph rejects the finished tasks' results"):
        scratch.call(start.graph, "update_state", scratch.config(start.ns, edited.id), None, END)
    folded = derive(read_snapshot(scratch, start.ns), {}, None)
    return Derived(folded.checkpoint, {**folded.metadata, "step": edit.metadata["step"]}, folded.trial)
