"""Which checkpoints tell the story of a run, and where its turns begin."""

import re
from collections.abc import Iterable, Sequence
from itertools import islice

from explorer.history.step import Step
from explorer.history.timeline import Timeline
from explorer.worker.conventions import START

CONVERSATION_KEY = re.compile("messages|conversation|chat|history", re.IGNORECASE)
_COUNTERS = frozenset(f"{span}_{what}_call_count" for span in ("thread", "run") for what in ("model", "tool"))
EDITED_CALLS = "hitl_edited_tool_calls"
"""Where `HumanInTheLoopMiddleware` keeps a reviewer's edits. It clears the key after the next model call."""
_BOOKKEEPING = _COUNTERS | {EDITED_CALLS}


class Folding:
    """Is given a timeline's steps newest first, so that it knows each one's children."""

    def __init__(self, timeline: Timeline) -> None:
        self._timeline = timeline
        self._continued: set[str | None] = set()
        self._applied_inputs: set[str | None] = set()

    def add(self, step: Step) -> bool:
        """Whether the step can be left out."""
        own_id, parent_id = step.checkpoint_id, step.parent_checkpoint_id
        # An input checkpoint changes no value. The next one shows the same input, and has it in the state.
        is_repeated = step.source == "input" and own_id in self._applied_inputs
        if START in step.ran:
            self._applied_inputs.add(parent_id)
        self._continued.add(parent_id)
        is_landmark = own_id not in self._continued or own_id in self._timeline.branch_points
        self._continued.discard(own_id)
        return (is_quiet(step) or is_repeated or is_stand_in(step)) and not is_landmark and not self._is_eventful(step)

    def _is_eventful(self, step: Step) -> bool:
        parent = self._timeline.get(step.parent_checkpoint_id) if step.source == "loop" else None
        return bool(
            step.problem
            or step.pending_edits
            or any(task.error is not None or task.interrupts or task.subgraphs for task in step.all_tasks)
            # An answer or a hand-off is worth a line, even if it changed no value.
            or (parent and any(task.interrupts or task.subgraphs for task in parent.all_tasks))
        )

    def turn_numbers(self, steps: Sequence[Step]) -> dict[str, int]:
        """For a chat's turn starts, counted along each one's branch. `steps` are all of them, newest first."""
        counts: dict[str | None, int] = {None: 0}
        numbers = {}
        for step in reversed(steps):
            if (count := counts.get(step.parent_checkpoint_id)) is None:
                continue  # earlier checkpoints are missing, and their turns with them
            if starts_turn(step) and _is_chat(step.changed or step.filled):
                numbers[step.checkpoint_id] = count = count + 1
            counts[step.checkpoint_id] = count
        return numbers


def is_quiet(step: Step) -> bool:
    """A run made it, and changed no value but the bookkeeping of LangChain's call limits and approvals."""
    is_known = step.source == "loop" and step.changed is not None
    return is_known and _BOOKKEEPING.issuperset(step.changed or ()) and not starts_turn(step)


def starts_turn(step: Step) -> bool:
    """New input entered the state here. With durability="exit", the whole turn is this one checkpoint."""
    return START in step.ran or (step.source == "loop" and step.parent_checkpoint_id is None)


def turn_near(timeline: Timeline, step: Step, *, later: bool) -> Step | None:
    """The start of the next turn, or the nearest start before the step, on its branch."""
    candidates = timeline.descendants(step) if later else islice(timeline.ancestors(step), 1, None)
    # An entrypoint has no __start__ node, so its turns begin at their input.
    return next((s for s in candidates if starts_turn(s) or (s.source == "input" and s.next != [START])), None)


def is_stand_in(step: Step) -> bool:
    """With durability="exit", LangGraph stores an empty first checkpoint to hold a DeltaChannel's writes."""
    return step.source is None and step.step == -2


def _is_chat(keys: Iterable[str]) -> bool:
    return any(map(CONVERSATION_KEY.search, keys))
