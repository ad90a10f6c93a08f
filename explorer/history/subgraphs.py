"""Which namespaces belong to which task. A subgraph runs in `node:task_id`, and namespaces nest with `|`."""

from collections.abc import Iterable
from itertools import accumulate

from explorer.history.tasks import Task
from explorer.history.timeline import Timeline
from explorer.storage.store import Store
from explorer.values.model import Value
from explorer.values.paths import lookup


class Subgraphs:
    def __init__(self, namespaces: Iterable[str]) -> None:
        self._present = set(namespaces)
        self._by_owner: dict[str, list[str]] = {}
        for ns in sorted(self._present - {""}, key=_call_order):
            parts = ns.split("|")
            # A node's second subgraph adds a counter, and a functional-API call adds a part without checkpoints.
            depth = len(parts) - (2 if len(parts) > 1 and parts[-1].isdigit() else 1)
            while depth and "|".join(parts[:depth]) not in self._present:
                depth -= 1
            node, _, task_id = parts[depth].partition(":")
            # By id alone where there is one, as the task's rows may not tell its name.
            self._by_owner.setdefault("|".join((*parts[:depth], task_id or node)), []).append(ns)

    def __contains__(self, ns: str) -> bool:
        return ns in self._present

    @property
    def exist(self) -> bool:
        return bool(self._by_owner)

    def without_owner(self, parent_ns: str, tasks: Iterable[Task]) -> list[str]:
        """The subgraphs directly inside a namespace that none of these tasks called."""
        owned = {ns for task in tasks for ns in self.of(parent_ns, task)}
        inside = (found for owner, found in self._by_owner.items() if owner.rpartition("|")[0] == parent_ns)
        return [ns for found in inside for ns in found if ns not in owned]

    def of(self, parent_ns: str, task: Task) -> list[str]:
        prefix = f"{parent_ns}|" if parent_ns else ""
        # A subgraph that keeps its own memory uses its path without the task ids.
        lasting = "|".join(part.partition(":")[0] for part in f"{prefix}{task.name}".split("|"))
        return self._by_owner.get(f"{prefix}{task.id}") or self._by_owner.get(lasting, [])

    def parent_of(self, ns: str, metadata: Value) -> tuple[str, str | None]:
        """The namespace that called a subgraph and, if the metadata names it, the checkpoint at which it did."""
        parents = lookup(metadata, ["parents"])
        named = [(outer, str(at)) for outer, at in parents.items() if outer != ns] if isinstance(parents, dict) else []
        parts = ns.split("|")
        enclosing = [("|".join(parts[:depth]), None) for depth in range(len(parts))]
        options = (option for option in (*named, *enclosing) if option[0] in self)
        return max(options, key=lambda option: len(option[0]), default=("", None))

    def origin(self, timeline: Timeline, task: Task) -> list[Timeline]:
        """The subgraphs, outermost first, through which a task's error or question came up."""
        for ns in reversed(self.of(timeline.ns, task)):
            inner = Timeline(timeline.store, timeline.thread_id, ns)
            if inner.head.status == task.status:
                culprit = inner.head.culprit
                return [inner, *(self.origin(inner, culprit) if culprit else ())]
        return []


class _AskedSubgraphs(Subgraphs):
    """Asks the store about one task at a time, since listing the namespaces would fetch the whole thread."""

    def __init__(self, store: Store, thread_id: str) -> None:
        self._store, self._thread_id = store, thread_id

    def __contains__(self, ns: str) -> bool:
        return self._store.has_namespace(self._thread_id, ns)

    @property
    def exist(self) -> bool:
        """True also where that is not known yet."""
        return self._store.may_have_subgraphs(self._thread_id)

    def without_owner(self, parent_ns: str, tasks: Iterable[Task]) -> list[str]:
        # The store finds a namespace only by its task. One with its own memory may still count as the root's.
        return [] if parent_ns else Subgraphs(self._store.namespaces(self._thread_id)).without_owner("", tasks)

    def of(self, parent_ns: str, task: Task) -> list[str]:
        found = self._store.namespaces_of_task(self._thread_id, parent_ns, task.id, task.name)
        around = accumulate(parent_ns.split("|"), "{}|{}".format)
        return Subgraphs([*around, *found]).of(parent_ns, task) if found else []


def subgraphs_of(store: Store, thread_id: str) -> Subgraphs:
    return _AskedSubgraphs(store, thread_id) if store.pages_history else Subgraphs(store.namespaces(thread_id))


def _call_order(ns: str) -> list[str]:
    """A node's tenth call comes after its ninth."""
    return [part.zfill(9) if part.isdigit() else part for part in ns.split("|")]
