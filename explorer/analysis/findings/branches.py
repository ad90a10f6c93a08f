"""Work that the head does not hold: a turn that another run overtook, and a node that an edit left behind."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator

from explorer.analysis.findings.finding import Finding
from explorer.analysis.findings.scope import Scope
from explorer.history.channels import is_state
from explorer.history.checkpoint import Checkpoint
from explorer.history.delta import spelled_out
from explorer.history.step import Step
from explorer.history.threads import name_counts
from explorer.values.messages import role_of, text_of
from explorer.values.model import ABSENT, Value
from explorer.values.paths import lookup


def lost_turns(scope: Scope) -> Iterator[Finding]:
    """A run took its input while a step of another was under way. A branch made on purpose comes afterwards."""
    timeline, head = scope.timeline, scope.head
    is_one_line = not timeline.store.pages_history and head.step is not None and len(timeline.ids) == head.step + 2
    if timeline.ns or is_one_line:
        return
    kept = {step.checkpoint_id for step in scope.branch}
    steps = (timeline.load() if scope.reach is None else timeline.steps[: scope.reach])[::-1]
    children: dict[str | None, list[Step]] = {}
    for step in steps:
        children.setdefault(step.parent_checkpoint_id, []).append(step)
    inputs = [step for step in steps if step.source == "input"]
    ids, lost = [step.checkpoint_id for step in inputs], dict[str, Step]()
    for began in steps:
        ends = [child for child in children.get(began.checkpoint_id, ()) if child.source == "loop"]
        has_stopped = any(task.interrupts or task.error for task in began.all_tasks)
        if len(ends) != 1 or has_stopped or began.source not in ("input", "loop"):
            continue
        for other in inputs[bisect_right(ids, began.checkpoint_id) : bisect_left(ids, ends[0].checkpoint_id)]:
            loser, winner = (other, ends[0]) if ends[0].checkpoint_id in kept else (ends[0], other)
            if winner.checkpoint_id in kept and loser.checkpoint_id not in kept and _saw(scope, other, began):
                start = next((step for step in timeline.ancestors(loser) if step.source == "input"), loser)
                lost.setdefault(start.checkpoint_id, loser)
    for start_id, tip in lost.items():
        while later := [child for child in children.get(tip.checkpoint_id, ()) if child.source == "loop"]:
            tip = later[0]
        asked = _request(scope, scope.reader.read(timeline.find(start_id)).input)
        part = "the end of " if start_id in kept else ""
        text = f"Two runs overlapped, and {part}the turn {asked} is not in the head. It is on another branch."
        yield scope.found("lost-turn", text, tip, subject=start_id)


def _saw(scope: Scope, newcomer: Step, running: Step) -> bool:
    """Whether the newcomer began from the run's own checkpoints, or from the head that the run had found."""
    for step in scope.timeline.ancestors(running):
        if newcomer.parent_checkpoint_id in (step.checkpoint_id, step.parent_checkpoint_id):
            return True
        if step.source != "loop":
            break
    return False


def _request(scope: Scope, given: Value) -> str:
    for value in given.values() if isinstance(given, dict) else [given]:
        last = spelled_out(value[-1] if isinstance(value, list) and value else value)
        if role_of(last):
            return f'"{scope.quote(text_of(last), 60)}"'
    return "that it began" if given is ABSENT else scope.quote(given, 60)


def dropped_tasks(scope: Scope) -> Iterator[Finding]:
    """`update_state` routes anew from one node, which forgets a `Command(goto=…)`, a Send or a parallel branch."""
    head = scope.head
    if scope.is_over or head.source != "update" or not head.complete:
        return
    if lookup(scope.state.metadata, ["explorer_action"]) is not ABSENT:  # its rehearsal showed what would be due
        return
    base = next((step for step in scope.timeline.ancestors(head) if step.source != "update"), None)
    if base is None or base.has_input or not set(head.next or ()) < set(base.next or ()):
        return
    timeline = scope.timeline
    rows = timeline.store.checkpoints(timeline.thread_id, timeline.ns, [base.checkpoint_id, head.checkpoint_id])
    before, after = (list(map(Checkpoint, rows)) + [None] * 2)[:2]
    if before is None or after is None:
        return
    has_edit = any(is_state(key) and before.versions.get(key) != version for key, version in after.versions.items())
    # An edit that stands in for a node, or that clears the tasks with `as_node=END`, marks them as run.
    dropped = [
        task
        for task in base.tasks
        if task.status != "done"
        and task.name not in (head.next or ())
        and before.seen.get(str(task.name)) == after.seen.get(str(task.name))
    ]
    if dropped and has_edit:
        names = name_counts(scope.place_of(task.name) for task in dropped)
        text = f"An edit dropped {names}, which was due at step {base.step} and never ran."
        # A router that reads the edited value would leave the same rows.
        yield scope.found("dropped-task", text, base, likely=True, task_id=dropped[0].id)
