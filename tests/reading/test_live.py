import contextlib
import random
from collections import Counter

import pytest
from langgraph.types import Command

from explorer.history.choosing import ThreadFilter, choose_threads
from explorer.history.feed import ThreadFeed
from explorer.history.timeline import Timeline
from explorer.storage import open_store
from explorer.storage.store import Narrowing
from tests.postgres.test_narrowing import find_first_keys_early
from tests.reading.test_packed import pack_early
from tests.support import zoo_graphs as zoo
from tests.support.databases import SqliteDatabase, config

TOPIC = {"topic": "demo", "log": []}


@pytest.fixture
def store(database):
    store = open_store(database.location)
    yield store
    store.close()


def statuses(listing):
    return [(thread.thread_id, thread.status) for thread in listing.threads]


def test_the_feed_follows_new_moved_and_deleted_threads(database, store):
    graph, feed = zoo.approval(database.saver), ThreadFeed(store)
    graph.invoke(TOPIC, config("a"))
    assert statuses(list(feed.load())[-1]) == [("a", "interrupted")]
    graph.invoke(TOPIC, config("b"))
    assert statuses(feed.poll()) == [("b", "interrupted"), ("a", "interrupted")]
    graph.invoke(Command(resume="yes"), config("a"))
    assert statuses(feed.poll()) == [("a", "done"), ("b", "interrupted")]
    database.saver.delete_thread("a")
    assert statuses(feed.poll()) == [("b", "interrupted")]


def test_an_update_names_only_the_threads_that_moved(sqlite_database):
    graph, feed = zoo.linear(sqlite_database.saver), ThreadFeed(open_store(sqlite_database.location))
    graph.invoke(TOPIC, config("a"))
    list(feed.load())
    assert feed.poll() is None
    graph.invoke(TOPIC, config("b"))
    assert feed.poll().changed == {"b"}


def test_writers_that_come_and_go_are_seen_from_an_empty_file_on(tmp_path):
    (tmp_path / "a.db").touch()
    feed = ThreadFeed(open_store(str(tmp_path / "a.db")))
    assert statuses(list(feed.load())[-1]) == []
    for thread_id in "ab":
        with SqliteDatabase(tmp_path / "a.db") as database:
            zoo.linear(database.saver).invoke(TOPIC, config(thread_id))
        assert statuses(feed.poll())[0] == (thread_id, "done")


def test_a_refreshed_timeline_equals_one_that_is_read_anew(database, store):
    graph = zoo.goto_loop(database.saver)
    graph.invoke(TOPIC, config(), interrupt_before=["spin"])
    timeline = Timeline(store, "t")
    timeline.load()
    for turn in range(12):
        past = list(graph.get_state_history(config()))[-2].config
        graph.invoke(None, past if turn % 6 == 5 else config(), interrupt_before=["spin"])
        timeline = timeline.refreshed()
        assert timeline.is_loaded
        assert timeline.steps == Timeline(store, "t").load()


def test_a_packed_list_equals_a_fresh_one_after_any_changes(database, monkeypatch):
    pack_early(monkeypatch)
    find_first_keys_early(monkeypatch)
    for name, value in {"_FIRST_PAGE": 3, "_PAGE": 4, "_SPARE_SLOTS": 0}.items():
        monkeypatch.setattr(f"explorer.history.feed.{name}", value)
    rng, graph = random.Random(1), zoo.approval(database.saver)

    def change():
        thread = config(str(rng.randrange(20)))
        if rng.random() < 0.1:
            database.saver.delete_thread(thread["configurable"]["thread_id"])
        else:
            graph.invoke(Command(resume="yes") if graph.get_state(thread).next else {"log": []}, thread)

    def assert_is_fresh(listing):
        threads = choose_threads(store, ThreadFilter())
        assert (list(listing.threads), listing.total) == (threads, len(threads))
        assert listing.counts == Counter(thread.status for thread in threads)
        assert listing.threads.with_status("done") == [thread for thread in threads if thread.status == "done"]

    for _ in range(25):
        change()
    with contextlib.closing(open_store(database.location)) as store:
        feed = ThreadFeed(store)
        for listing in feed.load():
            assert listing.counts == Counter(thread.status for thread in listing.threads)
            change()
        for _ in range(25):
            listing = feed.poll() or listing
            assert_is_fresh(listing)
            change()
            change()
        assert listing.threads.shelf.size <= 2 * len(listing.threads)


def test_the_first_keys_are_the_start_of_all_keys(database, monkeypatch):
    find_first_keys_early(monkeypatch)
    for thread_id in [*range(20), 3, 11]:
        zoo.approval(database.saver).invoke({"log": []}, config(str(thread_id)))
    with contextlib.closing(open_store(database.location)) as store:
        everything = store.recent_keys(Narrowing())
        assert [store.first_keys(count) for count in (1, 4)] == [everything[:1], everything[:4]]
        assert store.first_keys(10**30) == []


def test_stuck_threads_are_counted_before_the_finished_ones_are_read(postgres_database, monkeypatch):
    monkeypatch.setattr("explorer.history.feed._FIRST_PAGE", 2)
    find_first_keys_early(monkeypatch)
    zoo.approval(postgres_database.saver).invoke({"log": []}, config("oldest"))
    for thread_id in "abcd":
        zoo.linear(postgres_database.saver).invoke({"log": []}, config(thread_id))
    with contextlib.closing(open_store(postgres_database.location)) as store:
        listings = list(ThreadFeed(store).load())
    assert [([thread.thread_id for thread in each.threads], each.total) for each in listings] == [
        (["d", "c"], None),
        (["d", "c", "oldest"], None),
        (["d", "c", "oldest"], 5),
        (["d", "c", "b", "a", "oldest"], 5),
    ]
    assert [each.counts.get("interrupted") for each in listings] == [None, 1, 1, 1]
