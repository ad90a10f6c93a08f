"""What Postgres stores differently must read the same."""

import contextlib
import operator
from typing import Annotated, TypedDict

import pytest
from langgraph.checkpoint.postgres import ShallowPostgresSaver
from langgraph.graph import START, StateGraph

from explorer.history.checkpoint import Checkpoint
from explorer.history.step import read_step
from explorer.storage import open_store
from explorer.storage.store import ThreadKey
from tests.support import zoo_graphs as zoo
from tests.support.databases import config
from tests.support.postgres import PostgresDatabase


class Notes(TypedDict, total=False):
    text: str
    items: Annotated[list, operator.add]


def growing(saver, steps, item="x"):
    builder = StateGraph(Notes).add_node("add", lambda s: {"items": [item], "text": s["text"] + "!"})
    builder.add_conditional_edges("add", lambda s: "add" if len(s["items"]) < steps else "__end__")
    return builder.add_edge(START, "add").compile(saver)


def assert_same_history(cli, database, graph):
    ours = cli.json("history", database.location, "t")
    theirs = list(graph.get_state_history(config()))
    assert [sorted((task["id"], task["name"]) for task in step["tasks"]) for step in ours] == [
        sorted((task.id, task.name) for task in snapshot.tasks) for snapshot in theirs
    ]
    return ours


@pytest.mark.parametrize("name", ["fan_out", "barrier", "deferred", "two_approvals", "nested"])
def test_timeline_and_values_equal_langgraphs(cli, postgres_database, name):
    graph = getattr(zoo, name)(postgres_database.saver)
    graph.invoke({"topic": "é", "log": []}, config())
    assert_same_history(cli, postgres_database, graph)
    assert cli.json("show", postgres_database.location, "t")["values"] == next(graph.get_state_history(config())).values


@pytest.mark.parametrize("name", ["fan_out", "barrier", "deferred", "functional"])
def test_a_head_tells_the_same_in_the_list_as_in_the_timeline(postgres_database, name):
    getattr(zoo, name)(postgres_database.saver).invoke([1] if name == "functional" else {"log": []}, config())
    with contextlib.closing(open_store(postgres_database.location)) as store:
        for row in store.checkpoints("t", "", store.checkpoint_ids("t", "")):
            [head] = store.heads([ThreadKey("t", row.checkpoint_id, row.checkpoint_id, 1)])
            assert read_step(Checkpoint(head)) == read_step(Checkpoint(row))


def test_a_delta_snapshot_is_its_blob_and_not_the_inline_marker(cli, postgres_database):
    graph = zoo.delta_chat(postgres_database.saver)
    for city in ("Oslo", "Rome", "Lima"):
        graph.invoke({"messages": [{"role": "user", "content": city, "id": city}]}, config())
    assert postgres_database.execute(
        "SELECT 1 FROM checkpoints WHERE checkpoint #> '{channel_values,messages}' = 'true'"
    )
    for snapshot in graph.get_state_history(config()):
        shown = cli.json("show", postgres_database.location, "t", snapshot.config["configurable"]["checkpoint_id"])
        assert [m["id"] for m in shown["values"].get("messages", [])] == [m.id for m in snapshot.values["messages"]]


def test_only_what_is_asked_for_is_fetched(postgres_database):
    growing(postgres_database.saver, 3).invoke({"text": "long " * 20_000}, config())
    with contextlib.closing(open_store(postgres_database.location)) as store:
        [head] = store.heads(store.thread_keys())
        assert len(head.data) < 2000
        assert head.channels == {"text": ("json", None)}
        [row] = store.checkpoints("t", "", [head.checkpoint_id], "text")
        assert row.channels["text"][1].endswith(b'long !!!"')
        assert row.channels["items"][1] is None
        older = store.checkpoints("t", "", store.checkpoint_ids("t", ""))
        assert {write.data for row in older for write in row.writes} == {None}


def test_large_values_arrive_whole_and_in_order(cli, postgres_database):
    growing(postgres_database.saver, 12, "y" * 100_000).invoke({"text": "z" * 20_000}, config())
    assert [change["step"] for change in cli.json("blame", postgres_database.location, "t", "items")] == [
        *range(12, 0, -1)
    ]
    assert [hit["path"] for hit in cli.json("search", postgres_database.location, "z" + "!" * 12)] == ["text"]


def test_an_error_after_the_output_is_the_routers_and_one_before_it_is_stale(cli, database):
    failing = {"node", "router"}

    def fragile(name, result):
        def call(_):
            if name in failing:
                raise RuntimeError(name)
            return result

        return call

    def run(thread_id, start):
        with contextlib.suppress(RuntimeError):
            graph.invoke(start, config(thread_id))
        steps = cli.json("history", database.location, thread_id)
        return next(task["status"] for step in steps for task in step["tasks"] if task["name"] == "a")

    builder = StateGraph(Notes).add_node("a", fragile("node", {"text": "out"})).add_edge(START, "a")
    graph = builder.add_conditional_edges("a", fragile("router", "__end__")).compile(database.saver)
    assert run("stale", {"text": ""}) == "failed"
    failing.remove("node")
    assert run("router", {"text": ""}) == "failed"
    failing.clear()
    assert run("stale", None) == "done"


def test_the_layout_of_older_savers(cli, postgres_database):
    """No task_path, no inline values, an `empty` blob for a cleared channel, and Sends only in the parent's writes."""
    database = postgres_database
    graph = zoo.fan_out(database.saver)
    graph.invoke({"log": []}, config(), interrupt_before=["edit"])
    database.execute("ALTER TABLE checkpoint_writes DROP COLUMN task_path")
    database.execute("DELETE FROM checkpoint_blobs WHERE channel = '__pregel_tasks'")
    database.execute(
        "INSERT INTO checkpoint_blobs SELECT thread_id, '', key, value,"
        " CASE WHEN checkpoint -> 'channel_values' -> key = 'null' THEN 'null' ELSE 'empty' END, ''"
        " FROM checkpoints, jsonb_each_text(checkpoint -> 'channel_versions') ON CONFLICT DO NOTHING"
    )
    database.execute("""UPDATE checkpoints SET checkpoint = checkpoint - 'channel_values' || '{"v": 3}'""")
    steps = cli.json("history", database.location, "t")
    assert [step["next"] for step in steps] == [["edit"] * 3, ["plan"], ["__start__"]]
    assert cli.json("show", database.location, "t")["values"] == {"log": ["plan"]}


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_the_shallow_saver(cli, postgres_server):
    with PostgresDatabase(postgres_server, ShallowPostgresSaver) as database:
        graph = zoo.approval(database.saver)
        # Otherwise a checkpoint that is stored late makes this saver delete the writes of the next one.
        graph.invoke({"topic": "x", "log": []}, config(), durability="sync")
        [thread] = cli.json("threads", database.location)
        assert (thread["status"], thread["next"], thread["checkpoints"]) == ("interrupted", ["approve"], 1)
        assert cli.json("show", database.location, "t")["values"] == graph.get_state(config()).values


def test_ids_sort_as_bytes(postgres_database):
    for checkpoint_id in ("a", "B", "_"):
        postgres_database.execute("INSERT INTO checkpoints VALUES ('t', '', ?, NULL, NULL, '{}', '{}')", checkpoint_id)
    assert postgres_database.execute("SELECT max(checkpoint_id) FROM checkpoints") == [("B",)]
    with contextlib.closing(open_store(postgres_database.location)) as store:
        assert store.checkpoint_ids("t", "") == ["a", "_", "B"]
        assert store.thread_keys()[0].head_id == "a"


@pytest.mark.parametrize(
    "damage", ["7", "[]", '{"channel_versions": 1, "channel_values": "%s"}' % ("x" * 20_000)], ids=len
)
def test_a_damaged_row_hides_no_other(cli, postgres_database, damage):
    zoo.linear(postgres_database.saver).invoke({"log": []}, config())
    postgres_database.execute("UPDATE checkpoints SET checkpoint = ?::jsonb WHERE metadata -> 'step' = '1'", damage)
    steps = cli.json("history", postgres_database.location, "t")
    assert [step["next"] for step in steps] == [[], ["c"], None, ["a"], ["__start__"]]


def test_any_thread_id_is_only_text(cli, postgres_database):
    odd = '\'; DROP TABLE checkpoints; -- %s %(x)s {a,"b"} \\ 日本'
    zoo.linear(postgres_database.saver).invoke({"log": []}, config(odd))
    assert len(cli.json("history", postgres_database.location, odd)) == 5
    assert {hit["thread_id"] for hit in cli.json("search", postgres_database.location, "b")} == {odd}
    assert "There is no thread" in cli.refusal("history", postgres_database.location, "a\0\udc80")
