"""Runs a captured step in the test's own process, where mocks, coverage and pdb reach it."""

import functools
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from typing import Any

from langgraph.checkpoint.memory import InMemorySaver
from langgraph.store.base import BaseStore
from langgraph.store.memory import InMemoryStore
from langsmith import tracing_context

from .. import compat
from ..graphs.asynchrony import needs_async
from ..graphs.context import factory_context, is_served, settle_context
from ..graphs.context_reads import guarding_context
from ..graphs.factories import FactoryInputs
from ..graphs.loading import Loader, serializer_of
from ..graphs.run_config import settle_config
from ..graphs.thread import LoadedThread
from ..protocol import Target, ToolMode
from ..saving.heads import StoredHeads
from ..saving.serializers import CheckedSerializer
from ..saving.staging import StagedSaver
from ..scripts import files, persistence, stopping
from ..scripts.names import ModuleNames
from ..scripts.persistence import is_in_memory
from ..scripts.user_code import user_code
from ..trying.attempts import lacks_context, try_config
from ..trying.replies import as_message
from ..trying.step import StepResult, StepSetup, run_step
from .document import Json, fill_saver, read_setup
from .encoding import decode
from .offline import offline


class _TestLoader(Loader):
    def forget_graphs(self) -> None:
        """Each test calls a factory anew, since it may have patched what the factory uses."""
        self._graphs.clear()


@functools.cache
def _loader() -> _TestLoader:
    compat.check_release()
    for guards in (files, stopping, persistence):
        guards.guard()
    return _TestLoader()


@contextmanager
def guarded() -> Iterator[None]:
    """The loader's guards cannot be taken off again. Outside this block they let everything pass, for other tests."""
    user_code.is_running = False
    try:
        yield
    finally:
        user_code.is_running, user_code.is_trying = True, False


@dataclass
class LoadedStep:
    thread: LoadedThread
    setup: StepSetup
    questions: dict[str, list[Any]]
    """Those that waited, by the task's id."""
    replaced_store: BaseStore | None
    """The application's own, which a node may also import."""


def load_step(document: Json, target: Target, spec: str, tools: ToolMode, store: BaseStore | None) -> LoadedStep:
    loader, project, thread_id, config = _loader(), target.project, target.thread_id, target.config
    loader.forget_graphs()
    loader.enter(project, [spec])
    offered = store or (None if document["store"] is None else InMemoryStore())
    configurable, is_listed = {**config.merged, "thread_id": thread_id}, spec in project.graphs.values()
    loaded = loader.load(
        spec, FactoryInputs(configurable, factory_context(target), lambda: offered, is_listed, is_served(target))
    )
    graph, own = loaded.graph, loaded.graph.store
    is_async = document["start"]["async"] or needs_async(graph)
    if own is offered or (store is None and own is not None and is_in_memory(own) and not document["store"]):
        own = None
    elif offered is not None:
        graph = compat.graph_with(graph, store=offered)
    names = ModuleNames(loaded.module, spec, project, is_served=False, is_script=False)
    inner: Any = serializer_of(graph, names)
    serde = CheckedSerializer(inner.serde if hasattr(inner, "cipher") else inner, names)
    serde.losses = serde.gone = None
    serde.takes_data_pickles = not getattr(serde.inner, "pickle_fallback", True)
    decoded, empty = functools.partial(decode, serde=serde), InMemorySaver(serde=serde)
    for item in document["store"] if offered is not None and store is None else ():
        assert offered is not None
        offered.put(tuple(item["namespace"]), item["name"], decoded(item["value"]))
    saver, loop = StagedSaver(empty), loader.loop if is_async else None
    fill_saver(saver, thread_id, document["checkpoints"], decoded)
    thread = LoadedThread(spec, graph, thread_id, saver, serde, StoredHeads(empty, thread_id), {}, {}, None, loop)
    settle_config(thread, config)
    settle_context(thread, target)
    questions = {task["id"]: list(map(decoded, task.get("questions", []))) for task in document["tasks"]}
    return LoadedStep(thread, read_setup(document, decoded, tools), questions, None if offered is None else own)


def add_replies(step: LoadedStep, replies: Sequence[Any]) -> None:
    """They answer the calls that have none on record, at any depth."""
    step.setup.replies += map(as_message, replies)


def run_loaded(step: LoadedStep, given: dict[str, Any], *, network: bool) -> tuple[StepResult, list[str]]:
    """Also returns the addresses that the step was kept from."""
    thread, refused = step.thread, list[str]()
    user_code.is_trying = True
    with ExitStack() as patches:
        patches.enter_context(tracing_context(enabled=False))
        if not network:
            patches.enter_context(offline(refused))
        if thread.is_context_unknown:
            patches.enter_context(guarding_context(lacks_context))
        for name in ("batch", "abatch") if step.replaced_store is not None else ():
            with suppress(AttributeError):  # a Store with slots takes no patch
                stand_in = functools.partial(_call, thread.graph.store, name)
                patches.enter_context(compat.patched(step.replaced_store, name, stand_in))
        config = try_config(thread, given)
        result = run_step(thread.graph, thread.saver, config, step.setup, context=thread.context, loop=thread.loop)
    return result, refused


def _call(store: Any, method: str, ops: Any) -> Any:
    """Looks the method up only now, so that the try's overlay is on it."""
    return getattr(store, method)(ops)
