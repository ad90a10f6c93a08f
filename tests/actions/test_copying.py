from typing import Annotated

from langgraph.channels.delta import DeltaChannel
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, StateGraph
from langgraph.types import Command, Send
from typing_extensions import TypedDict

from explorer.worker.saving.copying import copy_thread
from explorer.worker.saving.serializers import VerbatimSerializer
from tests.support import zoo_graphs as zoo
from tests.support.databases import config


def history(graph, thread):
    return [(s.values, s.next, s.metadata, s.interrupts) for s in graph.get_state_history(config(thread))]


def test_a_copy_has_the_same_history_and_goes_on_inside_its_subgraphs(database):
    source = zoo.nested(InMemorySaver())
    source.invoke({"topic": "x"}, config())
    list(copy_thread(source.checkpointer, database.saver, "t", new_thread_id="copy"))
    copy = zoo.nested(database.saver)
    assert history(copy, "copy") == history(source, "t")
    assert copy.invoke(Command(resume=1), config("copy")) == source.invoke(Command(resume=1), config())


def test_parallel_writes_to_a_delta_channel_keep_their_order_over_many_pages(database):
    def fold(items, batches):
        return [*items, *(item for batch in batches for item in batch)]

    class State(TypedDict):
        items: Annotated[list, DeltaChannel(fold, snapshot_frequency=7)]

    builder = StateGraph(State).add_node("add", lambda n: {"items": [n]})
    builder.add_conditional_edges(START, lambda _: [Send("add", n) for n in range(6)])
    source = builder.compile(InMemorySaver())
    for _ in range(9):
        source.invoke({"items": []}, config())
    assert len(list(copy_thread(source.checkpointer, database.saver, "t"))) == 27
    assert history(builder.compile(database.saver), "t") == history(source, "t")


def test_objects_pass_through_without_being_rebuilt(sqlite_database):
    graph = zoo.typed(sqlite_database.saver)
    graph.invoke({"topic": "x"}, config())
    verbatim = type(sqlite_database.saver)(sqlite_database.connection, serde=VerbatimSerializer())
    list(copy_thread(verbatim, verbatim, "t", new_thread_id="copy"))
    blobs = "SELECT checkpoint FROM checkpoints WHERE thread_id = ? ORDER BY checkpoint_id"
    assert sqlite_database.execute(blobs, "copy") == sqlite_database.execute(blobs, "t")
