"""Where the user is looking."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from explorer.analysis.diagnosis import diagnose, last_words
from explorer.analysis.flow import FlowNode, read_flow
from explorer.history.state_reader import StateReader
from explorer.history.step import Step
from explorer.history.subgraphs import Subgraphs
from explorer.history.timeline import Timeline
from explorer.values.masking import MASK
from explorer.values.paths import Path


class Destination(NamedTuple):
    thread_id: str
    ns: str = ""
    checkpoint_id: str | None = None
    path: Path | None = None
    """A value in the state to put the cursor on."""
    task_id: str | None = None


class Place:
    """One thread's timeline in one namespace. Building it reads the store, so do that off the screen's thread."""

    def __init__(self, timeline: Timeline) -> None:
        self.timeline = timeline
        self.thread_id, self.ns = timeline.thread_id, timeline.ns
        self.reader = StateReader(timeline)
        namespaces = timeline.store.namespaces(timeline.thread_id)
        self.subgraphs = Subgraphs(namespaces)
        self.has_root = "" in namespaces
        self.diagnosis = self.revealing_diagnosis = diagnose(timeline, self.subgraphs)
        if MASK in self.diagnosis:
            self.revealing_diagnosis = diagnose(timeline, self.subgraphs, reveal=True)
        if (
            timeline.head.status == "done"
            and not timeline.head.joins
            and (words := last_words(self.reader.read(timeline.head)))
        ):
            self.diagnosis = self.revealing_diagnosis = f"Ended with: {words}"

    @cached_property
    def flow(self) -> dict[str, FlowNode]:
        return read_flow(self.timeline)


@dataclass(frozen=True)
class Selection:
    """All that a view of the inspector is drawn from."""

    place: Place
    step: Step
    marked: Step | None = None
    reveals_secrets: bool = False
