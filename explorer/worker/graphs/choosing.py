"""Finds the one candidate graph that fits the thread."""

from pathlib import Path

from ..errors import NoSingleGraph, Refused, refusing
from ..protocol import Target
from ..saving.database import Database
from ..saving.serializers import Guarded, Verbatim
from ..saving.staging import StagedSaver
from ..saving.watch import Watch, moved
from ..scripts import files
from ..scripts.names import ModuleNames
from ..scripts.phase import phase
from .asynchrony import needs_async
from .bench import Bench, altered
from .factories import Offer
from .fit import check_names, check_tasks
from .importing import folder_of
from .loading import Loader, serializer_of
from .point import Point, read_point
from .stores import Stores


def choose_graph(loader: Loader, database: Database, target: Target) -> Point:
    """The checkpoint that the action starts from, as that graph sees it."""
    fitting: dict[str, Point] = {}
    failures: dict[str, str] = {}
    looped: set[str] = set()
    project = target.project
    files.acted_on.add(Path(target.location).resolve())
    loader.enter(project, [*project.graphs.values(), *target.candidates.values()])
    stores = Stores(loader, database, target)
    for name, spec in _present(target).items():
        try:
            bench, has_loop = _bench(loader, database, stores, target, name, spec)
            fitting[name] = _fit(bench, target)
            looped |= {name} if has_loop else set()
        except Refused as refusal:
            failures[name] = str(refusal)
    # Two names for one graph are no choice.
    if len({id(start.bench.graph.nodes) for start in fitting.values()}) != 1:
        raise NoSingleGraph(list(fitting), failures)
    start = next(iter(fitting.values()))
    bench = start.bench
    if bench.watch.head_id() != target.head_id:
        raise moved(bench.thread_id)
    bench.serde.names.restore()
    bench.store_name, warnings = stores.described(bench.graph)
    bench.notes += warnings
    phase.notes = bench.notes  # a router may yet try to write to the Store
    if needs_async(bench.graph, has_loop=bench.spec in looped):
        bench.loop = loader.loop
    return start


def _present(target: Target) -> dict[str, str]:
    """The candidates, less those marked `?` whose package is absent or excluded: the user never asked for them."""
    absent = (None, *map(Path, target.excluded))
    return {
        name: spec.removesuffix("?")
        for name, spec in target.candidates.items()
        if not spec.endswith("?") or folder_of(spec.partition(":")[0]) not in absent
    }


def _bench(
    loader: Loader, database: Database, stores: Stores, target: Target, name: str, spec: str
) -> tuple[Bench, bool]:
    """Also tells whether the application runs an event loop."""
    project, thread_id = target.project, target.thread_id
    configurable = target.config.merged
    is_listed = spec in project.graphs.values()
    is_served = "graph_id" in target.config.metadata or project.manifest == "aegra.json"
    context = target.context if isinstance(target.context, dict) else None
    offer = Offer({**configurable, "thread_id": thread_id}, context, lambda: stores.offered, is_listed, is_served)
    loaded = loader.load(spec, offer, target.excluded)
    graph = loaded.graph
    if graph.store is None and stores.offered is not None:
        graph = altered(graph, store=stores.offered)
    names = ModuleNames(loaded.module, spec, project, is_served=is_served, is_script=loaded.is_script)
    serde = Guarded(serializer_of(graph, names), names)
    watch = Watch(database.reader(Verbatim(serde)), thread_id)
    saver = StagedSaver(database.reader(serde))
    bench = Bench(name, graph, thread_id, saver, serde, watch, configurable, target.config.metadata, None, None)
    bench.notes += loaded.notes
    return bench, loaded.has_loop or (is_listed and is_served)


def _fit(bench: Bench, target: Target) -> Point:
    with refusing("the checkpoint cannot be loaded"):
        head = bench.watch.head()
    if head:
        check_names(bench.graph, head)
    start = read_point(bench, target.ns, target.checkpoint_id)
    check_tasks(start)
    return start
