import pytest
from langgraph.types import Command

from explorer.history.feed import ThreadFeed
from explorer.history.timeline import Timeline
from explorer.storage import open_store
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
