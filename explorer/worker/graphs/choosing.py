"""Finds the one candidate graph that fits the thread."""

from langgraph.pregel.main import _coerce_context

from ..errors import NoSingleGraph, Refused, refusing
from ..saving.database import Database
from ..saving.serializers import Guarded, Verbatim
from ..saving.staging import StagedSaver
from ..saving.watch import Watch, moved
from ..wire import Message
from .asynchrony import needs_async
from .bench import Bench
from .fit import check_names, check_tasks
from .loading import Loader, serializer_of
from .point import Point, read_point


def choose_graph(loader: Loader, database: Database, request: Message) -> Point:
    """The checkpoint that the action starts from, as that graph sees it."""
    fitting: dict[str, Point] = {}
    failures: dict[str, str] = {}
    for name, spec in request["candidates"].items():
        try:
            fitting[name] = _fit(_bench(loader, database, request, name, spec), request["action"])
        except Refused as refusal:
            failures[name] = str(refusal)
    # Two names for one graph are no choice.
    if len({id(start.bench.graph) for start in fitting.values()}) != 1:
        raise NoSingleGraph(list(fitting), failures)
    start = next(iter(fitting.values()))
    bench = start.bench
    if bench.watch.head_id() != request["action"]["head_id"]:
        raise moved(bench.thread_id)
    with refusing("The graph's context schema rejects --context"):
        bench.context = _coerce_context(bench.graph.context_schema, request["context"])
    if needs_async(bench.graph):
        bench.loop = loader.loop
    return start


def _bench(loader: Loader, database: Database, request: Message, name: str, spec: str) -> Bench:
    action = request["action"]
    thread_id = action["thread_id"]
    configurable = request["config"]
    graph, module = loader.load(
        spec, request["project"]["folders"], {**configurable, "thread_id": thread_id}, request["barred"]
    )
    serde = Guarded(serializer_of(graph, module), module)
    watch = Watch(database.reader(Verbatim(serde)), thread_id)
    saver = StagedSaver(database.reader(serde))
    return Bench(name, graph, thread_id, saver, serde, watch, configurable, request["metadata"], None, None)


def _fit(bench: Bench, action: Message) -> Point:
    with refusing("the checkpoint cannot be loaded"):
        head = bench.watch.head()
    if head:
        check_names(bench.graph, head)
    start = read_point(bench, action["ns"], action["checkpoint_id"])
    check_tasks(start)
    return start
