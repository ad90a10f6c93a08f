"""What the rows say about tasks, in the cases where a simple reading would be wrong."""

import contextlib

import pytest
from langgraph.channels import EphemeralValue
from langgraph.func import entrypoint, task
from langgraph.graph import START, StateGraph
from langgraph.pregel import NodeBuilder, Pregel
from langgraph.types import Command, interrupt

from tests.support import zoo_graphs as zoo
from tests.support.databases import config

TOPIC = {"topic": "demo", "log": []}


def attempt(graph, given, **options):
    with contextlib.suppress(RuntimeError):
        graph.invoke(given, config(), **options)


def fails(times):
    left = iter(range(times))

    def node(_):
        if next(left, None) is not None:
            raise RuntimeError("no")
        return {"log": ["ok"]}

    return node


def head(cli, database):
    [thread] = cli.json("threads", database.location)
    tasks = cli.json("history", database.location, "t")[0]["tasks"]
    return thread["status"], thread["next"], {task["name"]: task["status"] for task in tasks}


def parallel(saver, **nodes):
    builder = StateGraph(zoo.Trail)
    for name, node in nodes.items():
        builder.add_node(name, node).add_edge(START, name)
    return builder.compile(saver)


def test_an_error_before_a_success_is_stale(database, cli):
    graph = parallel(database.saver, flaky=fails(1), ask=lambda _: {"log": [interrupt("?")]})
    attempt(graph, TOPIC)
    attempt(graph, None)
    assert head(cli, database) == ("interrupted", ["ask"], {"flaky": "done", "ask": "interrupted"})


def test_an_error_after_the_output_is_the_routers(database, cli):
    builder = StateGraph(zoo.Trail).add_node("a", fails(0)).add_edge(START, "a").add_conditional_edges("a", fails(1))
    attempt(builder.compile(database.saver), TOPIC)
    assert head(cli, database) == ("failed", [], {"a": "failed"})
    assert "The router after a raised RuntimeError: no" in cli("history", database.location, "t").stdout


def test_the_later_of_an_error_and_a_question_counts(database, cli):
    first, second = fails(1), fails(1)
    graph = parallel(database.saver, a=lambda state: first(state) and interrupt("?") and second(state))
    attempt(graph, TOPIC)
    attempt(graph, None)
    assert head(cli, database)[0] == "interrupted"
    attempt(graph, Command(resume="yes"))
    assert head(cli, database)[0] == "failed"


def test_an_update_given_with_a_command_is_a_pending_edit(database, cli):
    graph = zoo.two_approvals(database.saver)
    attempt(graph, TOPIC)
    attempt(graph, Command(update={"topic": "other"}))
    shown = cli.json("show", database.location, "t")
    assert (shown["values"]["topic"], shown["pending_edits"]) == ("demo", [{"channel": "topic", "value": "other"}])


def test_a_task_is_found_although_its_id_hashes_a_join_that_the_file_does_not_name(sqlite_database, cli):
    builder = StateGraph(zoo.Trail).add_node("meet", fails(1)).add_node("x", fails(0)).add_node("y", fails(0))
    graph = builder.add_edge(START, "meet").add_edge(["x", "y"], "meet").compile(sqlite_database.saver)
    attempt(graph, TOPIC)
    sqlite_database.execute("ALTER TABLE writes DROP COLUMN task_path")
    [task] = cli.json("history", sqlite_database.location, "t")[0]["tasks"]
    assert (task["name"], task["status"]) == ("meet", "failed")


def test_a_functional_thread_is_named_by_its_rows_or_else_unknown(sqlite_database, cli):
    zoo.functional(sqlite_database.saver).invoke([1, 2], config())
    assert head(cli, sqlite_database) == ("interrupted", ["workflow"], {"workflow": "interrupted"})
    sqlite_database.execute("UPDATE writes SET task_path = ''")
    assert head(cli, sqlite_database)[:2] == ("interrupted", None)


def test_an_error_that_the_entrypoint_caught_is_not_why_it_stands(sqlite_database, cli):
    @entrypoint(checkpointer=sqlite_database.saver)
    def workflow(_):
        with contextlib.suppress(RuntimeError):
            task(fails(1))(None).result()
        return interrupt("?")

    workflow.invoke(1, config(), durability="sync")
    sqlite_database.execute("UPDATE writes SET task_path = ''")
    assert head(cli, sqlite_database)[0] == "interrupted"


def test_a_bare_pregel_graph_is_unknown_and_never_wrongly_done(database, cli):
    nodes = {
        "one": NodeBuilder().subscribe_only("a").do(str.upper).write_to("b"),
        "two": NodeBuilder().subscribe_only("b").do(str.lower).write_to("c"),
    }
    channels = {name: EphemeralValue(str) for name in "abc"}
    graph = Pregel(nodes=nodes, channels=channels, input_channels="a", output_channels="c", checkpointer=database.saver)
    graph.invoke("x", config(), interrupt_before=["two"])
    assert [entry["next"] for entry in cli.json("history", database.location, "t")] == [None, ["one"]]


@pytest.mark.parametrize("durability", ["sync", "exit"])
def test_a_step_from_which_the_run_went_on_is_done(database, cli, durability):
    graph = zoo.approval(database.saver)
    attempt(graph, TOPIC, durability=durability)
    attempt(graph, Command(resume="yes"), durability=durability)
    history = cli.json("history", database.location, "t")
    assert {task["status"] for entry in history for task in entry["tasks"]} == {"done"}


def test_a_thread_counts_and_dates_its_subgraphs(database, cli):
    attempt(zoo.nested(database.saver), TOPIC)
    [thread] = cli.json("threads", database.location)
    saved = list(database.saver.list(config()))
    assert thread["checkpoints"] == len(saved)
    assert thread["updated_at"] > cli.json("history", database.location, "t")[0]["created_at"]


def test_threads_are_listed_most_recent_first_and_filtered_by_status(database, cli):
    zoo.linear(database.saver).invoke(TOPIC, config("z"))
    zoo.approval(database.saver).invoke(TOPIC, config("a"))
    zoo.linear(database.saver).invoke(TOPIC, config("m"))
    assert [t["thread_id"] for t in cli.json("threads", database.location)] == ["m", "a", "z"]
    assert [t["thread_id"] for t in cli.json("threads", database.location, "--status", "interrupted")] == ["a"]


def test_failures_group_by_node_and_error_whatever_their_ids(database, cli):
    def fail(state):
        raise RuntimeError(state["topic"])

    errors = ["order A-17 timed out after 3.5s", "order B-204 timed out after 12s", "HTTP 429", "HTTP 500", "HTTP 429"]
    for number, error in enumerate(errors):
        with contextlib.suppress(RuntimeError):
            parallel(database.saver, pay=fail).invoke({"topic": error}, config(str(number)))
    assert [(c["node"], c["error"], c["threads"]) for c in cli.json("threads", database.location, "--group")] == [
        ("pay", "RuntimeError('HTTP 429')", ["4", "2"]),
        ("pay", "RuntimeError('order # timed out after #')", ["1", "0"]),
        ("pay", "RuntimeError('HTTP 500')", ["3"]),
    ]


def test_the_target_of_a_command_is_named_in_a_file_without_task_paths(sqlite_database, cli):
    builder = StateGraph(zoo.Trail).add_node("a", fails(0)).add_node("aside", fails(1)).add_edge(START, "a")
    graph = builder.compile(sqlite_database.saver)
    attempt(graph, TOPIC)
    attempt(graph, Command(goto="aside"))
    sqlite_database.execute("ALTER TABLE writes DROP COLUMN task_path")
    [thread] = cli.json("threads", sqlite_database.location)
    assert (thread["status"], thread["node"]) == ("failed", "aside")


def test_a_copied_input_checkpoint_is_pending(database, cli):
    graph = zoo.linear(database.saver)
    attempt(graph, TOPIC)
    graph.update_state(list(graph.get_state_history(config()))[-1].config, None, "__copy__")
    assert head(cli, database)[0] == "pending"


def test_a_question_that_new_input_replaced_is_not_done(database, cli):
    graph = zoo.approval(database.saver)
    for _ in range(2):
        attempt(graph, TOPIC, durability="exit")
    history = cli.json("history", database.location, "t")
    assert [task["status"] for entry in history for task in entry["tasks"]] == ["interrupted"] * 2
