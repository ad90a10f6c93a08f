"""Loads each candidate graph once, and finds the one that a thread belongs to."""

import functools
from collections.abc import Hashable
from dataclasses import dataclass, field, replace
from typing import Any

from ..errors import Refused, sentence
from ..graphs.choosing import enter_project, load_thread, present
from ..graphs.loading import Loader
from ..graphs.stores import Stores
from ..graphs.thread import LoadedThread
from ..protocol import Target
from ..saving.database import Database
from ..saving.heads import StoredHeads
from ..saving.staging import StagedSaver
from .shapes import goes_by_shape
from .verdicts import Judgment, fit_of, judge

_KEPT_GRAPHS = 16  # of those that a factory has made, each for another config


@dataclass
class Match:
    """One graph's view of one head."""

    foreign: str | None
    may_be_renamed: bool
    """Whether renames would make a foreign graph fit."""
    distance: int
    judgment: Judgment


@dataclass
class Candidate:
    pattern: LoadedThread
    by_shape: dict[Hashable, Match] = field(default_factory=dict)

    @property
    def name(self) -> str:
        return self.pattern.spec

    @functools.cached_property
    def _memories(self) -> list[str]:
        subgraphs = self.pattern.graph.get_subgraphs(recurse=True)
        return [ns for ns, graph in subgraphs if getattr(graph, "checkpointer", None) is True]

    @functools.cached_property
    def _goes_by_shape(self) -> bool:
        return goes_by_shape(self.pattern.graph) and not self._memories

    def thread(self, thread_id: str) -> LoadedThread:
        pattern = self.pattern
        pattern.serde.forget()
        heads = StoredHeads(pattern.heads.saver, thread_id)
        return replace(pattern, thread_id=thread_id, saver=StagedSaver(pattern.saver.base), heads=heads)

    def match(self, thread_id: str, shape: Hashable | None) -> Match:
        if known := self.by_shape.get(shape):
            return known
        fit = fit_of(self.thread(thread_id), self._memories)
        found = Match(fit.foreign, bool(fit.hints), fit.distance, judge(fit))
        if shape is not None and self._goes_by_shape and not self.pattern.serde.losses:
            self.by_shape[shape] = found
        return found


class NoOwner(Exception):
    """No candidate is the thread's graph."""


class Owners:
    def __init__(self, loader: Loader, database: Database, target: Target) -> None:
        self._loader, self._database, self._target = loader, database, target
        enter_project(loader, target)
        self._stores = Stores(loader, database, target)
        self._specs = present(target)
        self._fixed: dict[str, Candidate | str] = {}
        self._made = functools.lru_cache(_KEPT_GRAPHS)(self._load)
        self._by_shape: dict[Hashable, list[tuple[Candidate, Judgment]]] = {}
        self.failures: dict[str, str] = {}
        self.has_graph = False
        self._unimportable: set[str] = set()

    def of(self, thread_id: str, stored: dict[str, Any], shape: Hashable | None) -> list[tuple[Candidate, Judgment]]:
        """Several, if nothing tells them apart. `stored` is the thread's config."""
        author = stored.get("graph_id")  # a server names the graph
        alike = shape and (shape, author, stored.get("lc_agent_name"))
        if known := self._by_shape.get(alike):
            return known
        listed = self._target.project.graphs.get(author) if isinstance(author, str) else None
        names = [name for name, spec in self._specs.items() if listed in (None, spec)]
        if listed and not names:
            raise NoOwner(f"It belongs to the graph {author}.")
        matches, reasons = [], {}
        for name in names:
            if isinstance(candidate := self._candidate(name, thread_id, stored), str):
                reasons[name] = candidate
                continue
            try:
                matches.append((candidate, candidate.match(thread_id, shape)))
            except Refused as refusal:
                reasons[name] = str(refusal)
        own = [
            (candidate, match)
            for candidate, match in matches
            if not match.foreign or listed or (len(matches) == 1 and match.may_be_renamed)
        ]
        fewest = min((match.distance for _, match in own), default=0)
        # What looks like a changed graph may be the thread of one that cannot be loaded.
        if not own or (reasons and fewest):
            reasons |= {each.name: match.foreign for each, match in matches if match.foreign}
            found = (sentence(f"{name} does not fit: {reason}") for name, reason in reasons.items())
            raise NoOwner(" ".join(found) or "No graph is known for it.")
        closest = {
            id(each.pattern.graph.nodes): (each, match.judgment) for each, match in own if match.distance == fewest
        }
        named = [pair for pair in closest.values() if pair[0].pattern.graph.name == stored.get("lc_agent_name")]
        found_owners = named or list(closest.values())
        if all(name in self._fixed for name in names) and all(shape in each.by_shape for each, _ in matches):
            self._by_shape[alike] = found_owners
        return found_owners

    def _candidate(self, name: str, thread_id: str, stored: dict[str, Any]) -> Candidate | str:
        """Text says why it cannot be loaded."""
        if name in self._fixed:
            return self._fixed[name]
        self._thread_id, self._stored = thread_id, stored
        found = self._made(name, repr(sorted(stored.items())))
        if self._loader.is_kept(self._specs[name]) or name in self._unimportable:
            self._fixed[name] = found
        return found

    def _load(self, name: str, settings: str) -> Candidate | str:
        """`settings` is the stored config as a key for the cache."""
        stored = self._stored
        config = self._target.config._replace(stored=stored, metadata={**stored, **self._target.config.metadata})
        target = self._target._replace(thread_id=self._thread_id, config=config)
        try:
            thread, _ = load_thread(self._loader, self._database, self._stores, target, name, self._specs[name])
        except Refused as refusal:
            self.failures[name] = str(refusal)
            if isinstance(refusal.__cause__, ImportError | SyntaxError):  # no other config would help
                self._unimportable.add(name)
            return str(refusal)
        self.has_graph = True
        return Candidate(thread)
