"""Over a slow link, time is round trips. These count them, through a proxy."""

import contextlib
from datetime import timedelta

import pytest

import explorer
from explorer.history.timeline import Timeline
from explorer.runner.activity import StillActive, check_activity
from explorer.storage import open_store
from tests.support import zoo_graphs as zoo
from tests.support.databases import config
from tests.support.postgres import PostgresDatabase
from tests.support.slow_link import SlowLink

COPIES = 1500


@pytest.fixture(scope="module")
def fleet(postgres_server):
    """Many finished threads, and one that asks."""
    with PostgresDatabase(postgres_server) as database:
        zoo.linear(database.saver).invoke({"log": []}, config("done"))
        for table in ("checkpoints", "checkpoint_blobs", "checkpoint_writes"):
            columns = [each.name for each in database.connection.execute(f"TABLE {table} LIMIT 0").description[1:]]
            database.execute(
                f"INSERT INTO {table} SELECT 'copy-' || n, {', '.join(columns)} FROM {table}, generate_series(1, ?) n",
                COPIES,
            )
        zoo.approval(database.saver).invoke({"log": []}, config("asks"))
        yield database


@pytest.fixture
def link(postgres_server):
    # The delay lets what was sent together arrive together, on a busy machine too.
    with SlowLink(postgres_server, round_trip=0.02) as link:
        yield link


def test_a_query_is_sent_with_its_transaction_before_any_answer(fleet, link):
    with contextlib.closing(open_store(link.url(fleet.name))) as store:
        link.reset()
        assert store.server.look_up("SELECT current_setting('transaction_read_only')", {}) == [("on",)]
        assert link.round_trips == 1


@pytest.mark.parametrize(
    ("arguments", "most"),
    [
        (["threads", "--status", "interrupted"], 7),
        (["threads", "--status", "pending"], 7),
        (["threads", "--limit", "5"], 5),
        (["history", "asks"], 12),
        (["show", "asks"], 14),
    ],
    ids=lambda value: " ".join(value) if isinstance(value, list) else "",
)
def test_a_command_about_few_threads_fetches_little(cli, fleet, link, arguments, most):
    command, *rest = arguments
    assert cli.json(command, fleet.location, *rest) == cli.json(command, link.url(fleet.name), *rest)
    assert link.round_trips <= most
    assert link.received < 20_000


def test_a_finished_thread_costs_few_bytes_and_no_round_trip_of_its_own(cli, fleet, link):
    assert len(cli.json("threads", link.url(fleet.name))) == COPIES + 2
    assert link.round_trips <= 10
    assert link.received < 500 * COPIES


def test_an_export_takes_no_round_trip_for_each_checkpoint(cli, postgres_database, link, tmp_path):
    for _ in range(20):
        zoo.linear(postgres_database.saver).invoke({"log": []}, config())
    assert cli.json("export", link.url(postgres_database.name), "t", tmp_path / "out.db")["checkpoints"] >= 80
    assert link.round_trips <= 20


@pytest.fixture(scope="module")
def unfinished(postgres_server):
    """Fifty copies of each kind of unfinished thread."""
    with PostgresDatabase(postgres_server) as database:
        zoo.approval(database.saver).invoke({"log": []}, config("asks"))
        zoo.nested(database.saver).invoke({"log": []}, config("asks inside"))
        zoo.breakpoint_before(database.saver).invoke({"log": []}, config("pending"))
        for graph, name in ((zoo.approval, "answered"), (zoo.nested, "answered inside")):
            graph(database.saver).invoke({"log": []}, config(name))
            head = database.saver.get_tuple(config(name)).config
            database.saver.put_writes(head, [("__resume__", "yes")], "00000000-0000-0000-0000-000000000000")
        for table in ("checkpoints", "checkpoint_blobs", "checkpoint_writes"):
            columns = [each.name for each in database.connection.execute(f"TABLE {table} LIMIT 0").description[1:]]
            copies = f"SELECT thread_id || n, {', '.join(columns)} FROM {table}, generate_series(1, 49) n"
            database.execute(f"INSERT INTO {table} {copies}")
        yield database


@pytest.mark.parametrize("idle", [timedelta(microseconds=1), timedelta(days=1)], ids=["old", "recent"])
def test_unfinished_threads_share_the_round_trips_of_a_delete_plan(unfinished, link, idle):
    def is_active(store, thread_id):
        try:
            return check_activity(Timeline(store, thread_id), idle).note is not None
        except StillActive:
            return True

    with explorer.open(link.url(unfinished.name)) as db:
        plan = db.delete(since="30d", idle=idle)
    assert link.round_trips <= 25
    assert len(plan.threads) + len(plan.running) == 250
    assert "answered7" in plan.running
    assert "asks7" not in plan.running
    assert ("pending7" in plan.running) == bool(idle.days)
    with contextlib.closing(open_store(unfinished.location)) as store:
        some = [thread_id for thread_id in store.thread_ids() if thread_id.endswith("27")]
        assert [each in plan.running for each in some] == [is_active(store, each) for each in some]


def test_a_role_with_one_connection_takes_turns(fleet, postgres_server):
    fleet.execute("CREATE ROLE sparing LOGIN PASSWORD 'p' CONNECTION LIMIT 1 IN ROLE pg_read_all_data")
    try:
        with explorer.open(postgres_server.url(fleet.name, "sparing:p")) as db:
            assert len(db.titles(db.summaries())) == COPIES + 2
    finally:
        fleet.execute("DROP ROLE sparing")
