"""Loads the application's own saver, and sends its checkpoints to the runner."""

import asyncio
import base64
import inspect
import json
from collections import deque
from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager, AbstractContextManager
from typing import Any

import ormsgpack
from langgraph.checkpoint.base import BaseCheckpointSaver, CheckpointTuple

from .errors import Refused, refusing
from .graphs.importing import import_source
from .graphs.loading import Loader, attribute_of
from .protocol import Blob, ReadSaver, SavedCheckpoint, SavedWrite, SaverReport
from .reloading.sources import mark_application
from .saving.address import address, checkpoint_in, namespace_in
from .saving.content import PLAIN, content
from .saving.database import Saver
from .saving.encrypting import encrypts_metadata
from .saving.serializers import VerbatimSerializer
from .saving.source import Source
from .wire import Wire


def read_saver(request: ReadSaver, loader: Loader, wire: Wire) -> SaverReport:
    loader.enter(request.project, [request.spec])
    try:
        saver = _load(request.spec, loader)
    except Refused as refusal:
        raise Refused(str(refusal), kind="SetupProblem") from None
    serde = saver.serde if hasattr(saver.serde, "cipher") else VerbatimSerializer(PLAIN)

    async def send_all() -> None:
        await _prepare_redis(saver)
        async for saved in _checkpoints(Source(saver), request.thread_id):
            wire.send(_message(saved, serde, encrypts_metadata(saver)))

    with refusing(f"{type(saver).__name__} cannot be read", kind="CannotRead"):
        loader.loop.run_until_complete(send_all())
    return SaverReport()


def _load(spec: str, loader: Loader) -> Saver:
    source, _, attribute = spec.rpartition(":")
    with loader.loading(f"The saver {spec} cannot be loaded"):
        mark_application(source)
        found = attribute_of(import_source(source), attribute, source)
        if callable(found) and not isinstance(found, AbstractAsyncContextManager | AbstractContextManager):
            found = loader.called(found, {})
        if not isinstance(found, BaseCheckpointSaver):
            found = loader.opened(found)
    found = getattr(found, "checkpointer", None) or found  # a compiled graph's
    if not isinstance(found, BaseCheckpointSaver):
        raise Refused(f"{spec} gives a {type(found).__name__}, not a saver, a factory or a context manager of one.")
    return found


async def _prepare_redis(saver: Any) -> None:
    """Its `setup()` was skipped, but it cannot read without. That creates only indexes that its data already has."""
    if any(base.__module__.startswith("langgraph.checkpoint.redis") for base in type(saver).__mro__):
        saver.ttl_config = None  # or reading would renew the checkpoints' time to live
        if inspect.isawaitable(begun := saver.setup()):
            await begun


async def _checkpoints(source: Source, thread_id: str | None) -> AsyncIterator[CheckpointTuple]:
    """One listing and no paging, since Redis's saver ignores `before`. Where a listing stops short, parents lead on.

    Each is then fetched as a resume would fetch it: Redis's listing leaves objects as the dicts that describe them.
    """
    saver: Any = source.base
    config = None if thread_id is None else {"configurable": {"thread_id": thread_id}}
    if is_async := _is_async(saver):
        due = deque([_key(saved.config) async for saved in saver.alist(config)])
    else:
        due = deque(_key(saved.config) for saved in saver.list(config))
    known = set(due)
    while due:
        place = address(*(key := due.popleft()))
        found = await saver.aget_tuple(place) if is_async else saver.get_tuple(place)
        if found and _key(found.config) == key:  # a shallow saver answers with its newest
            if found.parent_config and (parent := _key(found.parent_config)) not in known:
                known.add(parent)
                due.append(parent)
            yield source.portable(found)


def _is_async(saver: Any) -> bool:
    """An async saver's sync methods wait on its loop, and some sync savers have async methods that only raise."""
    has_loop = isinstance(getattr(saver, "loop", None), asyncio.AbstractEventLoop)
    return has_loop or type(saver).list is BaseCheckpointSaver.list


def _key(config: Any) -> tuple[str, str, str]:
    return str(config["configurable"]["thread_id"]), namespace_in(config), str(checkpoint_in(config))


def _message(saved: CheckpointTuple, serde: Any, has_encrypted_metadata: bool) -> SavedCheckpoint:
    def blob(value: object) -> Blob:
        kind, data = serde.dumps_typed(value)
        return Blob(kind, base64.b64encode(data).decode())

    pending = saved.pending_writes or ()
    return SavedCheckpoint(
        *_key(saved.config),
        checkpoint_in(saved.parent_config),
        blob(saved.checkpoint),
        json.dumps(saved.metadata, default=_spelled, skipkeys=True),
        [SavedWrite(task_id, channel, blob(value)) for task_id, channel, value in pending],
        has_encrypted_metadata,
    )


def _spelled(value: object) -> object:
    """An object that was not rebuilt is spelled by what it was made from."""
    return getattr(content(value), "arguments", None) if isinstance(value, ormsgpack.Ext) else str(value)
