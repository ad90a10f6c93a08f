"""Shows a stored thread as if today's graph had written it. An ordinary fork of that view carries it over."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import CheckpointTuple, copy_checkpoint

from .. import compat
from ..conventions import EDGE_TO, END, INTERRUPT, JOIN, PUSH, join_ends, namespace_levels, node_names
from ..graphs.loading import Graph
from ..graphs.subgraphs import owner_of
from ..graphs.thread import LoadedThread
from ..saving.address import address, checkpoint_in, namespace_in
from ..saving.content import classes_in
from ..saving.database import Saver
from ..saving.forwarding import ForwardingSaver
from ..saving.heads import StoredHeads
from ..saving.serializers import VerbatimSerializer, is_gone
from ..saving.staging import StagedSaver
from .renames import Level, Renames
from .rewriting import Rewriting
from .task_moves import StoredTask, TaskMoves, calls_of, sent, stored_tasks, triggered


class RenamedView:
    def __init__(self, thread: LoadedThread, renames: Renames, replaced: set[str], replaced_ns: str) -> None:
        """`replaced` are keys that get a new value. If the old one holds a class that is gone, it is left out."""
        self.renames, self._thread = renames, thread
        self._replaced, self._replaced_ns = replaced, replaced_ns
        self._stored_ns: dict[str, str] = {}
        """For each task's namespace, the one under which its subgraphs are stored."""
        self._shown_ns: dict[str, str] = {}
        self._moves = TaskMoves()
        self.is_open = True

    def thread(self) -> LoadedThread:
        thread = self._thread
        heads = _RenamedHeads(_Renamed(thread.heads.saver, self), thread.thread_id)
        saver = StagedSaver(_Loaded(thread.saver.base, heads.saver, self))
        return replace(thread, heads=heads, saver=saver, view=self)

    def close(self) -> None:
        """Once the fork is stored, the savers show the database as it is."""
        self.is_open = False

    def stored_ns(self, ns: str) -> str:
        if ns and ":" not in ns:
            return self._stored_memory(ns)
        task_ns = ns.removesuffix(f"|{ns.rpartition('|')[2]}") if ns.rpartition("|")[2].isdigit() else ns
        return self._stored_ns.get(task_ns, task_ns) + ns.removeprefix(task_ns)

    def _stored_memory(self, ns: str) -> str:
        """A subgraph with `checkpointer=True` is stored under the names of its nodes alone."""
        names = namespace_levels(ns)
        former = []
        for depth, name in enumerate(names):
            nodes = self.level("|".join(names[:depth])).nodes
            former.append(next((old for old, new in nodes.items() if new == name), name))
        old, saver = "|".join(former), self._thread.heads.saver
        heads = {each: saver.get_tuple(self._thread.at(each)) for each in ((ns, old) if old != ns else ())}
        newest = max(heads, key=lambda each: head.checkpoint["id"] if (head := heads[each]) else "", default=ns)
        if newest != ns:
            self.renames.note("node", former[-1], names[-1], "|".join(names[:-1]))
        return newest

    def level(self, ns: str) -> Level:
        def channels(inner: str) -> list[str]:
            saved = self._thread.heads.saver.get_tuple(self._thread.at(self.stored_ns(inner)))
            return list(saved.checkpoint["channel_versions"]) if saved else []

        def agent_at(caller: Graph, inner: str) -> Graph | None:
            return self._thread.agent_at(caller, self.stored_ns(inner))

        return self.renames.at(ns, owner_of(self._thread.graph, ns, channels, agent_at))

    def shown(self, saved: CheckpointTuple, ns: str, saver: Saver) -> CheckpointTuple:
        self._shown_ns[namespace_in(saved.config)] = ns
        level, thread_id = self.level(ns), self._thread.thread_id
        if level.graph:
            compat.migrate_checkpoint(level.graph, saved.checkpoint)
        rewriting = Rewriting(saved, ns, level, self.renames)
        metadata = rewriting.metadata()
        metadata["parents"] = {self._shown_ns.get(key, key): at for key, at in metadata.get("parents", {}).items()}
        checkpoint = rewriting.checkpoint(lambda last: saver.get_next_version(last, None), self._unloadable(saved, ns))
        parent = saved.parent_config and address(thread_id, ns, checkpoint_in(saved.parent_config))
        new = CheckpointTuple(address(thread_id, ns, checkpoint["id"]), checkpoint, metadata, parent)
        rows = saved.pending_writes or []
        if self.renames.moves_tasks:
            dropped = self._move_tasks(saved, new, level, rewriting, saver)
            rows = self._moves.moved([row for row in rows if row[0] not in dropped])
        return new._replace(pending_writes=rewriting.rows(rows))

    def _unloadable(self, saved: CheckpointTuple, ns: str) -> set[str]:
        values = saved.checkpoint["channel_values"]
        keys = self._replaced & values.keys() if ns == self._replaced_ns else ()
        held = {key: classes_in(self.renames.in_objects(values[key])) for key in keys}
        return {key for key, classes in held.items() if any(is_gone(*each) for each in classes)}

    def _move_tasks(
        self, old: CheckpointTuple, new: CheckpointTuple, level: Level, rewriting: Rewriting, saver: Saver
    ) -> set[str]:
        """Returns the ids of the tasks that are dropped."""
        dropped, sends = set(), 0
        for task in stored_tasks(old, lambda name: _former_triggers(name, level)):
            name = rewriting.node(task.name)
            if name == END:
                dropped.add(task.id_at(old))
                continue
            today = level.graph.nodes.get(name) if level.graph else None
            successor = triggered(name, today.triggers) if today else task
            if task.path[0] == PUSH:
                successor, sends = sent(name, sends), sends + 1
            self._moves.add(task, old, successor, new)
            self._stored_ns[successor.ns_at(new)] = task.ns_at(old)
            self._look_inside(task, old, successor.ns_at(new), saver)
        return dropped

    def _look_inside(self, task: StoredTask, old: CheckpointTuple, ns: str, saver: Saver) -> None:
        """A task passes on the questions of its subgraphs, whose new ids are known once those have been shown."""
        if (task.id_at(old), INTERRUPT) in (row[:2] for row in old.pending_writes or []):
            for each in (ns, "|".join(node_names(ns))):
                list(calls_of(each, lambda inner: saver.get_tuple(self._thread.at(inner))))


def _former_triggers(old: str, level: Level) -> list[str] | None:
    node = level.graph.nodes.get(level.nodes.get(old, old)) if level.graph else None
    former = {new: name for name, new in level.nodes.items()}

    def as_it_was(join: str) -> str:
        return f"{JOIN}{'+'.join(former.get(name, name) for name in join_ends(join)[:-1])}:{old}"

    return [as_it_was(name) if name.startswith(JOIN) else EDGE_TO + old for name in node.triggers] if node else None


class _Renamed(ForwardingSaver):
    """Like its base, it rebuilds no objects."""

    def __init__(self, base: Saver, view: RenamedView) -> None:
        super().__init__(base)
        self.view = view

    def __getattr__(self, name: str) -> Any:
        return getattr(self.base, name)  # its connection, for the order of rows

    def _stored(self, config: Any) -> RunnableConfig:
        ns = self.view.stored_ns(namespace_in(config))
        return address(config["configurable"]["thread_id"], ns, checkpoint_in(config))

    def get_tuple(self, config: RunnableConfig) -> CheckpointTuple | None:
        if not self.view.is_open:
            return self.base.get_tuple(config)
        saved = self.base.get_tuple(self._stored(config))
        return saved and self.view.shown(saved, namespace_in(config), self)

    def list(self, config: Any, **options: Any) -> Iterator[CheckpointTuple]:
        if not self.view.is_open:
            return self.base.list(config, **options)
        found = [*self.base.list(self._stored(config), **options)]
        return (self.view.shown(saved, namespace_in(config), self) for saved in found)

    def get_delta_channel_history(self, *, config: RunnableConfig, channels: Sequence[str]) -> Any:  # type: ignore[override]
        stored, keys = self._stored(config), self.view.level(namespace_in(config)).keys
        saved = self.base.get_tuple(stored)
        versions = saved.checkpoint["channel_versions"] if saved else {}
        former = {new: old for old, new in keys.items() if old in versions}
        histories = self.base.get_delta_channel_history(config=stored, channels=[former.get(n, n) for n in channels])
        in_objects, found = self.view.renames.in_objects, {}
        for name in channels:
            history: Any = histories[former.get(name, name)]
            found[name] = {"writes": [(task_id, name, in_objects(value)) for task_id, _, value in history["writes"]]}
            found[name] |= {"seed": in_objects(history["seed"])} if "seed" in history else {}
        return found


class _Loaded(ForwardingSaver):
    """The same view, with its objects rebuilt."""

    def __init__(self, base: Saver, renamed: Saver, view: RenamedView) -> None:
        super().__init__(base)
        self._renamed, self._view, self._verbatim = renamed, view, VerbatimSerializer(base.serde)
        self._read: dict[tuple[str, str | None], CheckpointTuple | None] = {}
        """A rehearsal reads one checkpoint many times. Whether it has changed is checked when the fork is stored."""

    def _load(self, value: Any) -> Any:
        return self.serde.loads_typed(self._verbatim.dumps_typed(value))

    def _rows(self, rows: Any) -> Any:
        return [(task_id, channel, self._load(value)) for task_id, channel, value in rows]

    def get_tuple(self, config: RunnableConfig) -> CheckpointTuple | None:
        if not self._view.is_open:
            return self.base.get_tuple(config)
        if (place := (namespace_in(config), checkpoint_in(config))) not in self._read:
            self._read[place] = self._renamed.get_tuple(config)
        if (saved := self._read[place]) is None:
            return None
        values = {name: self._load(value) for name, value in saved.checkpoint["channel_values"].items()}
        checkpoint: Any = {**copy_checkpoint(saved.checkpoint), "channel_values": values}
        return saved._replace(
            checkpoint=checkpoint, metadata=saved.metadata.copy(), pending_writes=self._rows(saved.pending_writes)
        )

    def get_delta_channel_history(self, **options: Any) -> Any:
        if not self._view.is_open:
            return self.base.get_delta_channel_history(**options)
        return {
            name: {part: self._rows(held) if part == "writes" else self._load(held) for part, held in history.items()}
            for name, history in self._renamed.get_delta_channel_history(**options).items()
        }


class _RenamedHeads(StoredHeads):
    saver: _Renamed

    def check(self, saver: Saver) -> None:
        super().check(saver if saver is self.saver else _Renamed(saver, self.saver.view))
