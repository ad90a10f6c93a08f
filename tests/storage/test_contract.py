"""What every backend must do. The expected values come from LangGraph's own saver on the same database."""

import json
import operator
import subprocess
import sys
from collections import Counter
from contextlib import closing
from typing import Annotated, TypedDict

import pytest
from langgraph.channels.delta import DeltaChannel
from langgraph.graph import START, StateGraph
from langgraph.types import Command, interrupt

from explorer.api import housekeeping
from explorer.api.parallel import Readers
from explorer.errors import Advice, BadInput, Unsupported
from explorer.history.state_reader import StateReader
from explorer.history.threads import describe_threads
from explorer.history.timeline import Timeline
from explorer.housekeeping.export import checkpoint_keys
from explorer.storage import open_store
from explorer.storage.backends import BACKENDS
from explorer.storage.store import STATUS_CHANNELS, Capability, Store, ThreadKey, require
from explorer.values.decode import decode
from tests.housekeeping.graphs import Work, run, with_subgraphs, worker
from tests.reading.test_status import attempt, fails, parallel
from tests.support import zoo_graphs as zoo
from tests.support.databases import config

THREADS = ("done", "failed", "asking", "nested é'")


@pytest.fixture
def with_rows(store):
    if Capability.ROWS not in store.capabilities:
        pytest.skip("This store has no rows.")


@pytest.fixture
def saved(database, store, with_rows):
    """LangGraph's tuples by their keys, after the store was opened."""
    worker(database.saver).invoke({"log": []}, config("done", user="ada"))
    run(worker(database.saver), "failed", fail=True)
    zoo.approval(database.saver).invoke({"log": []}, config("asking"))
    with_subgraphs(database.saver).invoke({"title": ""}, config(THREADS[3]))
    address = operator.itemgetter("thread_id", "checkpoint_ns", "checkpoint_id")
    return {address(one.config["configurable"]): one for one in database.saver.list(None)}


def key_of(row):
    return row.thread_id, row.ns, row.checkpoint_id


def head_values(store, thread_id):
    timeline = Timeline(store, thread_id, "")
    return StateReader(timeline).read(timeline.head).values


def test_an_empty_store_has_no_threads(store):
    assert store.kind in [backend.kind for backend in BACKENDS]
    assert store.thread_keys() == []


def test_threads_are_listed_whole_by_id_and_in_spans(store, saved):
    def expected(thread_id):
        own = [key for key in saved if key[0] == thread_id]
        return ThreadKey(thread_id, max(k[2] for k in own if not k[1]), max(k[2] for k in own), len(own))

    everything = sorted(map(expected, THREADS))
    assert sorted(store.thread_keys()) == everything
    assert sorted(key for span in store.spans(3) for key in store.thread_keys(span)) == everything
    assert store.thread_keys(["done", "absent"]) == [expected("done")]
    assert store.thread_keys([]) == []
    statuses = {thread.thread_id: thread.status for thread in describe_threads(store, everything)}
    assert statuses == dict(zip(THREADS, ("done", "failed", "interrupted", "done"), strict=True))


def test_namespaces_and_their_checkpoints(store, saved):
    thread_id = THREADS[3]
    counts = Counter(ns for owner, ns, _ in saved if owner == thread_id)
    assert store.namespaces(thread_id) == counts and len(counts) == 3
    for ns in counts:
        ids = sorted((key[2] for key in saved if key[:2] == (thread_id, ns)), reverse=True)
        assert store.checkpoint_ids(thread_id, ns) == ids
        assert [row.checkpoint_id for row in store.checkpoints(thread_id, ns, ["gone", *ids[::-1]])] == ids[::-1]


def test_many_rows_come_as_each_does_alone(store, saved):
    keys = sorted(saved, key=lambda key: key[2])
    assert list(store.nearly_whole([("done", "", "absent"), *keys])) == [store.whole_checkpoint(*key) for key in keys]


def test_a_whole_row_has_its_parent_metadata_and_writes(store, saved):
    for key, one in saved.items():
        row = store.whole_checkpoint(*key)
        assert key_of(row) == key
        assert row.parent_id == (one.parent_config and one.parent_config["configurable"]["checkpoint_id"])
        assert json.loads(row.metadata) == one.metadata
        loaded = [(w.task_id, w.channel, decode(w.type, w.data)) for w in row.writes if w.channel == "log"]
        assert loaded == [write for write in one.pending_writes if write[1] == "log"]
        assert sorted((w.task_id, w.channel) for w in row.writes) == sorted(w[:2] for w in one.pending_writes)


def test_a_scan_goes_thread_by_thread_and_oldest_first(store, saved):
    rows = list(store.scan(THREADS))
    assert list(map(key_of, rows)) == sorted(saved, key=lambda key: (THREADS.index(key[0]), key[2]))
    assert {write.channel for row in rows for write in row.writes if write.data} == set(STATUS_CHANNELS)


def test_one_channels_writes_and_the_runs_metadata(store, saved):
    found = store.channel_writes("done", "", store.checkpoint_ids("done", ""), "log")
    assert [decode(w.type, w.data) for key in sorted(found) for w in found[key]] == [[], ["x"], ["x"], ["x"]]
    [(thread_id, metadata)] = store.run_metadata(["done", "absent"])
    assert (thread_id, json.loads(metadata)["user"]) == ("done", "ada")
    assert "step" not in json.loads(metadata)


def test_what_is_absent_is_empty_and_looking_stores_nothing(database, store, saved):
    assert (store.namespaces("absent"), store.checkpoint_ids("absent", "")) == ({}, [])
    assert store.whole_checkpoint("done", "", "absent") is None
    assert list(store.scan(["absent"])) == []
    assert len(list(database.saver.list(None))) == len(saved)


def test_a_write_is_noticed(database, store, saved):
    changes = store.watch()
    assert not changes.poll()
    run(worker(database.saver), "new")
    assert set(changes.poll()) == {"new"}


def test_it_can_be_used_again_after_close(store, saved):
    before = head_values(store, "done")
    store.close()
    assert head_values(store, "done") == before == {"log": ["x"] * 3}


def test_parallel_writes_to_a_delta_channel_keep_their_order_also_in_an_export(database, store, with_rows, tmp_path):
    class State(TypedDict):
        notes: Annotated[list, DeltaChannel(lambda items, batches: sum(batches, items))]

    builder = StateGraph(State)
    for name in "abcdefgh":
        builder.add_node(name, lambda _, name=name: {"notes": [name]}).add_edge(START, name)
    graph = builder.compile(database.saver)
    graph.invoke({"notes": []}, config())
    notes = graph.get_state(config()).values["notes"]
    expected = {"notes": {"writes": [[], *([note] for note in notes)]}}  # the reducer is not known without the graph
    assert head_values(store, "t") == expected
    housekeeping.plan_export(store, "t", tmp_path / "out.db").run()
    with closing(open_store(tmp_path / "out.db")) as exported:
        assert head_values(exported, "t") == expected


def test_a_routers_failure_is_told_from_an_error_before_a_success(database, store, with_rows):
    def flaky(_, outcomes=[1, 0]):  # noqa: B006
        return {"title": str(1 / outcomes.pop())}

    builder = StateGraph(Work).add_node("work", flaky).add_edge(START, "work")
    graph = builder.compile(database.saver)
    with pytest.raises(ZeroDivisionError):
        graph.invoke({"log": []}, config("mended"))
    graph.invoke(None, config("mended"))
    builder = StateGraph(Work).add_node("work", lambda _: {"title": "x"}).add_edge(START, "work")
    with pytest.raises(ZeroDivisionError):
        builder.add_conditional_edges("work", lambda _: 1 / 0).compile(database.saver).invoke({"log": []}, config())
    assert Timeline(store, "t", "").head.status == "failed"
    timeline = Timeline(store, "mended", "")
    [retried] = timeline.load()[1].tasks
    assert retried.status == "done" and "ZeroDivisionError" in retried.error


def test_another_process_can_open_its_location(store, saved):
    if store.location is None:
        assert Capability.RUN not in store.capabilities
        return
    code = "import sys, explorer.storage as s; print(len(s.open_store(sys.argv[1]).thread_keys()))"
    assert int(subprocess.check_output([sys.executable, "-c", code, store.location])) == len(THREADS)


USES = {
    Capability.ROWS: lambda store: checkpoint_keys(store, "t"),
    Capability.SIZE: lambda store: housekeeping.size(Readers(store, may_fork=False)).bytes,
    Capability.PRUNE: lambda store: housekeeping.plan_prune(store, "0").run().checkpoints,
    Capability.DELETE: lambda store: store.eraser().count(["t"]),
    Capability.VACUUM: lambda store: store.vacuum().used_bytes(),
    Capability.TRY: lambda store: require(store, Capability.TRY) or store.location,
    Capability.RUN: lambda store: require(store, Capability.RUN) or store.location,
}


@pytest.mark.parametrize("capability", Capability)
def test_what_it_declares_works_and_the_rest_is_refused_by_name(database, store, capability):
    if database.saver is not None:
        run(worker(database.saver))
    if capability in store.capabilities:
        assert USES[capability](store)
        return
    with pytest.raises(Unsupported) as raised:
        USES[capability](store)
    refusal, way_forward = str(raised.value).split(". ", 1)
    assert refusal == f"{store.name} does not support {capability.value}"
    assert way_forward


def test_a_store_without_rows_refuses_them_by_name(tmp_path):
    class Server(Store):
        name, capabilities = "The server", frozenset()

        def way_forward(self, capability):
            return Advice("Open its database.")

    with pytest.raises(Unsupported, match=r"The server does not support reading checkpoint rows\. Open its database"):
        housekeeping.plan_export(Server(), "t", tmp_path / "out.db")


@pytest.mark.parametrize("location", [None, 7, b"app.db", "mysql://ada:hunter2@host/db"])
def test_what_no_backend_opens_is_refused(location):
    with pytest.raises(BadInput, match="cannot be opened") as raised:
        open_store(location)
    assert "hunter2" not in str(raised.value)


def test_a_task_that_failed_asked_and_failed_again_never_shows_as_waiting(database, store, with_rows):
    first, second = fails(1), fails(1)
    graph = parallel(database.saver, a=lambda state: first(state) and interrupt("?") and second(state))
    for given, exact in (({"log": []}, "failed"), (None, "interrupted"), (Command(resume="yes"), "failed")):
        attempt(graph, given)
        assert Timeline(store, "t", "").head.status in (exact, "unknown")
