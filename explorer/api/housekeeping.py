"""Size, prune and export, and their JSON documents."""

import os
from collections.abc import Collection, Iterator, Sequence
from contextlib import ExitStack, closing
from datetime import timedelta

from explorer.api.durations import as_duration
from explorer.api.parallel import Readers
from explorer.housekeeping.export import Exported, ExportPlan, is_url, make_export_plan
from explorer.housekeeping.moving import Moved, MovePlan, make_move_plan
from explorer.housekeeping.prune.delete import Pruned
from explorer.housekeeping.prune.plan import PrunePlan, make_prune_plan
from explorer.housekeeping.size import SizeReport, measure_size
from explorer.housekeeping.thread_sizes import Measured, measure_threads
from explorer.progress import ProgressCallback, no_progress
from explorer.storage.packed import packed
from explorer.storage.store import Store, ThreadKey

__all__ = [
    "ExportPlan",
    "Exported",
    "MovePlan",
    "Moved",
    "ProgressCallback",
    "PrunePlan",
    "Pruned",
    "SizeReport",
    "is_url",
    "make_move_plan",
    "move_document",
    "no_progress",
    "plan_export",
    "plan_prune",
    "prune_document",
    "size",
]


def size(readers: Readers, progress: ProgressCallback | None = None) -> SizeReport:
    """Where the bytes are, and what a prune would free. The report is also the JSON document."""
    with ExitStack() as stack:  # ends the other processes at once, also when `progress` cancels

        def spread(batches: list[Sequence[ThreadKey]]) -> Iterator[Measured]:
            return stack.enter_context(closing(readers.read(batches, _measured, Measured)))  # type: ignore[type-var]

        return measure_size(readers.store, progress or no_progress, spread, readers.all_keys())


def _measured(store: Store, keys: Sequence[ThreadKey]) -> list[Measured]:
    return [measure_threads(store, keys)]


def plan_prune(
    store: Store,
    older_than: timedelta | str | None,
    vacuum: bool = False,
    progress: ProgressCallback | None = None,
    among: Collection[str] | None = None,
    keep: int | None = None,
) -> PrunePlan:
    """Plans to reduce the threads that have been done for `older_than`, such as "30d", to their final state.

    It only reads. With `vacuum`, it refuses now if a disk lacks the room. Progress counts threads.
    """
    age = None if older_than is None else as_duration(older_than)
    return make_prune_plan(store, age, vacuum, progress or no_progress, among, keep)


def plan_export(store: Store, thread_id: str, out: str | os.PathLike[str], keep_secrets: bool = False) -> ExportPlan:
    """Plans to copy a thread into a new SQLite file. What its `run` returns is also the JSON document."""
    return make_export_plan(store, thread_id, os.fspath(out), keep_secrets)


def prune_document(plan: PrunePlan, pruned: Pruned | None = None) -> dict[str, object]:
    """`pruned` is None if the plan was not run."""
    threads = packed((_fields(thread, "thread_id", "checkpoints", "bytes") for thread in plan.threads), dict)
    return {
        "plan": {**_fields(plan, "checkpoints", "bytes", "deferred_bytes"), "threads": threads, "kept": plan.kept},
        "vacuum": plan.vacuum,
        "pruned": pruned and _fields(pruned, "threads", "checkpoints", "bytes", "moved", "protected", "error"),
        "disk_bytes": pruned and pruned.disk_bytes,
        "vacuum_error": pruned and pruned.vacuum_error,
    }


def move_document(plan: MovePlan, moved: Moved | None = None) -> dict[str, object]:
    """`moved` is None if the plan was not run."""
    planned = _fields(plan, "target", "checkpoints", "present", "conflicts", "left_out")
    return {"plan": {**planned, "threads": packed((key.thread_id for key in plan.threads), str)}, "exported": moved}


def _fields(source: object, *names: str) -> dict[str, object]:
    return {name: getattr(source, name) for name in names}
