"""Copies a thread from one saver to another, through their public API and a few checkpoints at a time."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

from langgraph.checkpoint.base import WRITES_IDX_MAP, CheckpointTuple

from ..conventions import may_be_router_failure
from .address import address, checkpoint_in, namespace_in
from .database import Saver

_PAGE = 8


def copy_thread(
    source: Saver,
    target: Saver,
    thread_id: str,
    *,
    new_thread_id: str | None = None,
    namespaces: Iterable[str] | None = None,
    up_to: str | None = None,
    edit_metadata: Callable[[Any], Any] = dict,
    task_paths: Callable[[str, str], Mapping[str, str]] | None = None,
) -> Iterator[str]:
    """Copies checkpoints with their pending writes, newest first, and yields the id of each once it is stored.

    Give both savers the `VerbatimSerializer` serializer where you can, so that objects are not rebuilt on the way.
    Without `namespaces`, one more pass over the thread finds them, which some savers hold in memory.
    `up_to` leaves out the checkpoints that are newer than that id. `task_paths(ns, checkpoint_id)` gives the
    paths of a checkpoint's tasks by their ids, which no saver hands out.
    """
    new_thread_id = thread_id if new_thread_id is None else new_thread_id
    if namespaces is None:
        namespaces = {namespace_in(saved.config) for saved in source.list({"configurable": {"thread_id": thread_id}})}
    for ns in sorted(namespaces):
        copied: set[tuple[str, Any]] = set()
        for age, saved in enumerate(_newest_first(source, thread_id, ns, up_to)):
            checkpoint = saved.checkpoint
            # Savers that keep each version of a value once need each one only once.
            versions = {name: v for name, v in checkpoint["channel_versions"].items() if (name, v) not in copied}
            copied.update((name, v) for name, v in versions.items() if name in checkpoint["channel_values"])
            parent = address(new_thread_id, ns, checkpoint_in(saved.parent_config))
            stored = target.put(parent, checkpoint, edit_metadata(saved.metadata), versions)
            paths = task_paths(ns, checkpoint["id"]) if task_paths else {}
            rows = (write[:2] for write in saved.pending_writes or ())
            failed_last = age == 0 and up_to is None and may_be_router_failure(rows)
            for task_id, path, writes in writes_by_task(saved, paths, failed_last=failed_last):
                target.put_writes(stored, writes, task_id, path)
            yield checkpoint["id"]


def _newest_first(source: Saver, thread_id: str, ns: str, up_to: str | None) -> Iterator[CheckpointTuple]:
    if up_to and (last := source.get_tuple(address(thread_id, ns, up_to))):
        yield last
    before = address(thread_id, ns, up_to) if up_to else None
    while page := list(source.list(address(thread_id, ns), before=before, limit=_PAGE)):
        yield from page
        before = page[-1].config


def writes_by_task(
    saved: CheckpointTuple, paths: Mapping[str, str], *, failed_last: bool = False
) -> Iterator[tuple[str, str, list[tuple[str, Any]]]]:
    """`failed_last` puts errors after outputs, which is how a router's failure is told from an earlier run's."""
    tasks: dict[str, list[tuple[str, Any]]] = {}
    for task_id, channel, value in saved.pending_writes or []:
        tasks.setdefault(task_id, []).append((channel, value))
    # A DeltaChannel folds writes in the order of their paths, so stand-ins keep the order that the source gave.
    needs_order = list(tasks) != sorted(tasks) and not any(paths.values())
    for position, (task_id, writes) in enumerate(tasks.items()):
        path = f"{position:010d}" if needs_order else paths.get(task_id, "")
        for special in (not failed_last, failed_last):
            if part := [write for write in writes if (write[0] in WRITES_IDX_MAP) == special]:
                yield task_id, path, part
