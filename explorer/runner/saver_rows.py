"""The rows of a saver that only the application's code can open."""

import base64
from collections.abc import Iterator
from contextlib import closing
from functools import partial
from pathlib import Path

from explorer.errors import BadInput, CannotRead, NotFound, SetupProblem
from explorer.runner.process import Workers
from explorer.runner.project import find_python, read_project
from explorer.runner.secrets import secrets_in, shell_variables, without
from explorer.runner.session import refusal_of
from explorer.storage.locations import without_passwords
from explorer.storage.saver.rows import may_be_router_failure, pending_rows
from explorer.storage.store import CheckpointRow
from explorer.worker import protocol
from explorer.worker.conventions import ERROR


def saver_rows(spec: str, thread_id: str | None, python: str | None) -> Iterator[tuple[CheckpointRow, bool]]:
    """Of one thread, or of all. Each comes with whether the saver keeps its metadata encrypted."""
    source, _, attribute = spec.rpartition(":")
    if not source or not attribute.isidentifier():
        raise BadInput("Name the saver as saver:file.py:attr or saver:module:attr.")
    if source.endswith(".py"):
        spec = f"{Path(source).expanduser().absolute()}:{attribute}"  # the worker moves to the manifest's folder
    project = read_project()
    python = find_python(python, project.homes)
    mask = partial(without, secrets_in("", (project.variables, shell_variables())))
    printed, newest = "", dict[tuple[str, str], str]()
    seen: set[tuple[object, ...]] = set()
    with closing(Workers()) as workers:
        worker = workers.take(python, project.variables)
        worker.send(protocol.ReadSaver(project.for_worker(), spec, thread_id))
        while not isinstance(message := worker.receive(mask), protocol.SaverReport):
            match message:
                case protocol.SavedCheckpoint():
                    if (key := message[:3]) in seen:  # a preloaded worker may start anew
                        continue
                    seen.add(key)
                    head_id = newest.setdefault((message.thread_id, message.ns), message.checkpoint_id)
                    row = _row(message, is_head=head_id == message.checkpoint_id)  # savers list the newest first
                    yield row, message.has_encrypted_metadata
                case protocol.Printed():
                    printed = message.text.strip() or printed
                case protocol.RefusalReport():
                    refusal = refusal_of(message)
                    refusal.cause = without_passwords(refusal.cause)
                    refusal.advice = tuple(one._replace(text=without_passwords(one.text)) for one in refusal.advice)
                    raise refusal
                case protocol.CrashReport():
                    raise CannotRead(f"The saver cannot be read: {without_passwords(message.error)}")
                case protocol.Exited():
                    ended = f"{python} ended while reading the saver, with status {message.status}. {printed[-500:]}"
                    raise SetupProblem(without_passwords(ended.strip()))
    if not newest:
        raise NotFound(f"The saver has no {'threads' if thread_id is None else f'thread {thread_id!r}'}.")


def _row(saved: protocol.SavedCheckpoint, *, is_head: bool) -> CheckpointRow:
    writes = pending_rows(saved.writes, _blob)
    if is_head and may_be_router_failure(writes):
        writes.sort(key=lambda write: write.channel == ERROR)
    place = saved.thread_id, saved.ns, saved.checkpoint_id, saved.parent_id
    return CheckpointRow(*place, *_blob(saved.checkpoint), saved.metadata.encode(), writes)


def _blob(blob: protocol.Blob) -> tuple[str, bytes]:
    return blob.type, base64.b64decode(blob.base64)
