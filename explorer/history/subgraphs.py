"""Which namespaces belong to which task. A subgraph runs in `node:task_id`, and namespaces nest with `|`."""

from collections.abc import Iterable

from explorer.history.tasks import Task
from explorer.history.timeline import Timeline


class Subgraphs:
    def __init__(self, namespaces: Iterable[str]) -> None:
        present = set(namespaces)
        self._by_owner: dict[str, list[str]] = {}
        for ns in sorted(present - {""}):
            parts = ns.split("|")
            # A node's second subgraph adds a counter, and a functional-API call adds a part without checkpoints.
            depth = len(parts) - (2 if len(parts) > 1 and parts[-1].isdigit() else 1)
            while depth and "|".join(parts[:depth]) not in present:
                depth -= 1
            self._by_owner.setdefault("|".join(parts[: depth + 1]), []).append(ns)

    def of(self, parent_ns: str, task: Task) -> list[str]:
        prefix = f"{parent_ns}|" if parent_ns else ""
        # A subgraph that keeps its own memory uses its path without the task ids.
        lasting = "|".join(part.partition(":")[0] for part in f"{prefix}{task.name}".split("|"))
        return self._by_owner.get(f"{prefix}{task.name}:{task.id}") or self._by_owner.get(lasting, [])

    def origin(self, timeline: Timeline, task: Task) -> list[Timeline]:
        """The subgraphs, outermost first, through which a task's error or question came up."""
        for ns in reversed(self.of(timeline.ns, task)):
            inner = Timeline(timeline.store, timeline.thread_id, ns)
            if inner.head.status == task.status:
                culprit = inner.head.culprit
                return [inner, *(self.origin(inner, culprit) if culprit else ())]
        return []


def breadcrumbs(ns: str) -> list[str]:
    return [part.partition(":")[0] for part in ns.split("|") if part]
