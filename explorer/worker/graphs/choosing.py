"""Finds the one candidate graph that fits the thread."""

import base64
from pathlib import Path

from langgraph.checkpoint.base import CheckpointTuple, empty_checkpoint

from ..compat import graph_with
from ..deploys.carrying import fit_for, refuse_what_breaks
from ..errors import NoSingleGraph, Refused
from ..protocol import Action, Drift, Target
from ..saving.database import Database
from ..saving.heads import StoredHeads, moved
from ..saving.serializers import CheckedSerializer, VerbatimSerializer
from ..saving.staging import StagedSaver
from ..scripts import files
from ..scripts.names import ModuleNames
from ..scripts.user_code import user_code
from .asynchrony import needs_async
from .context import factory_context, is_served
from .factories import FactoryInputs
from .fit import Fit
from .importing import folder_of
from .loading import Loader, serializer_of
from .snapshot import Snapshot
from .stores import Stores
from .thread import LoadedThread


def choose_graph(loader: Loader, database: Database, target: Target, action: Action | None = None) -> Snapshot:
    """The checkpoint that the action starts from, as that graph sees it. Refuses a change that would break it."""
    fits: dict[str, Fit] = {}
    failures: dict[str, Refused] = {}
    looped: set[str] = set()
    enter_project(loader, target)
    stores = Stores(loader, database, target)
    specs, author = present(target), target.config.stored.get("graph_id")  # a server names the thread's graph
    for name, spec in ({name: spec for name, spec in specs.items() if name == author} or specs).items():
        try:
            thread, has_loop = load_thread(loader, database, stores, target, name, spec)
            fits[name] = _fit(thread, target, action)
            looped |= {name} if has_loop else set()
        except Refused as refusal:
            failures[name] = refusal
    start, drifts = _nearest(fits, failures)
    thread = start.thread
    thread.drifts = drifts
    if target.head_id not in (None, thread.heads.head_id() or ""):
        raise moved(thread.thread_id)
    refuse_what_breaks(start, action)
    thread.serde.names.restore()
    thread.store_name, warnings = stores.described(thread.graph)
    thread.notes += warnings
    user_code.notes = thread.notes  # a router may yet try to write to the Store
    if needs_async(thread.graph, has_loop=thread.spec in looped):
        thread.loop = loader.loop
    return start


def enter_project(loader: Loader, target: Target) -> None:
    files.acted_on.add(Path(target.location).resolve())
    loader.enter(target.project, [*target.project.graphs.values(), *target.candidates.values()])


def present(target: Target) -> dict[str, str]:
    """The candidates, less those marked `?` whose package is absent or excluded: the user never asked for them."""
    absent = (None, *map(Path, target.excluded))
    return {
        name: spec.removesuffix("?")
        for name, spec in target.candidates.items()
        if not spec.endswith("?") or folder_of(spec.partition(":")[0]) not in absent
    }


def load_thread(
    loader: Loader, database: Database, stores: Stores, target: Target, name: str, spec: str
) -> tuple[LoadedThread, bool]:
    """Also tells whether the application runs an event loop."""
    project, thread_id = target.project, target.thread_id
    configurable = target.config.merged
    is_listed = spec in project.graphs.values()
    served = is_served(target)
    inputs = FactoryInputs(
        {**configurable, "thread_id": thread_id}, factory_context(target), lambda: stores.offered, is_listed, served
    )
    loaded = loader.load(spec, inputs, target.excluded)
    graph = loaded.graph
    if graph.store is None and stores.offered is not None:
        graph = graph_with(graph, store=stores.offered)
    names = ModuleNames(loaded.module, spec, project, is_served=served, is_script=loaded.is_script)
    serde = CheckedSerializer(serializer_of(graph, names), names)
    if target.backend == "devserver":
        serde.pickle_as_the_server_does()
    if (sample := target.ciphertext) and (sample.is_own or not serde.cipher):
        serde.decrypted(sample.type, base64.b64decode(sample.base64))
    heads = StoredHeads(database.reader(VerbatimSerializer(serde)), thread_id)
    saver = StagedSaver(database.reader(serde))
    thread = LoadedThread(name, graph, thread_id, saver, serde, heads, configurable, target.config.metadata, None, None)
    thread.notes += loaded.notes
    return thread, loaded.has_loop or (is_listed and served)


def _fit(thread: LoadedThread, target: Target, action: Action | None) -> Fit:
    if not target.checkpoint_id:  # a new thread, which every graph fits
        blank = CheckpointTuple(thread.at(), empty_checkpoint(), {})
        return Fit(Snapshot(thread, thread.graph, "", blank, {}, None), [])
    return fit_for(thread, target, action)


def _nearest(fits: dict[str, Fit], failures: dict[str, Refused]) -> tuple[Snapshot, list[Drift]]:
    own = {name: fit for name, fit in fits.items() if not fit.foreign}
    least = min((fit.distance for fit in own.values()), default=0)
    nearest = {name: fit.snapshot for name, fit in own.items() if fit.distance == least and fit.snapshot}
    if least and any(refusal.kind != "BadInput" for refusal in failures.values()):
        nearest = {}  # the one that cannot be loaded may be the thread's
    # Two names for one graph are no choice.
    if len({id(start.thread.graph.nodes) for start in nearest.values()}) == 1:
        name, start = next(iter(nearest.items()))
        return start, fits[name].drifts
    if not own and (mistake := next((each for each in failures.values() if each.kind == "BadInput"), None)):
        raise mistake
    reasons = {name: str(refusal) for name, refusal in failures.items()}
    for name, fit in fits.items():
        if name not in nearest:
            reasons[name] = fit.foreign or next((drift.advice.text for drift in fit.drifts), "its nodes or keys differ")
    hints = [fit.hints for fit in fits.values() if fit.hints]
    raise NoSingleGraph(list(nearest), reasons, tuple(hints[0]) if len(hints) == 1 and not own else ())
