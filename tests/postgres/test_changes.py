import contextlib

import psycopg
import pytest

from explorer.storage import open_store
from explorer.storage.postgres import changes as watching
from tests.support import zoo_graphs as zoo
from tests.support.databases import config

OLD_THREAD = "INSERT INTO checkpoints VALUES ('old', '', '1ef00000', NULL, NULL, '{}', '{}')"
OLD_WRITE = "INSERT INTO checkpoint_writes VALUES ('old', '', '1ef00000', 'task', 0, 'log', 'null', '')"


@pytest.fixture
def store(postgres_database):
    postgres_database.execute(OLD_THREAD)
    with contextlib.closing(open_store(postgres_database.location)) as opened:
        yield opened


def test_new_checkpoints_new_writes_and_deletions_show(postgres_database, store):
    changes = store.watch()
    assert not changes.poll()
    zoo.linear(postgres_database.saver).invoke({"log": []}, config())
    assert changes.poll() == {"t"}
    assert changes.poll() == ()
    postgres_database.execute(OLD_WRITE)
    assert changes.poll() == {"old"}
    postgres_database.execute("UPDATE checkpoint_writes SET blob = 'again' WHERE thread_id = 'old'")
    assert changes.poll() == {"old"}
    postgres_database.saver.delete_thread("t")
    assert changes.poll() is None


def test_a_transaction_that_ends_after_later_ones_is_not_missed(postgres_database, store):
    changes = store.watch()
    with psycopg.connect(postgres_database.location) as slow:
        slow.execute(OLD_WRITE)
        zoo.linear(postgres_database.saver).invoke({"log": []}, config())
        assert changes.poll() == {"t"}
    assert changes.poll() == {"old"}


def test_an_idle_poll_reads_no_table(store):
    changes = store.watch()
    statements = []
    execute = psycopg.Cursor.execute
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(
            psycopg.Cursor, "execute", lambda c, sql, *a, **k: statements.append(sql) or execute(c, sql, *a, **k)
        )
        assert changes.poll() == ()
    assert statements
    assert not any("checkpoint" in sql for sql in statements)


def test_in_large_tables_recent_and_open_threads_show_at_once_and_the_sweep_finds_the_rest(
    postgres_database, store, monkeypatch
):
    monkeypatch.setattr(watching, "SWEPT_EACH_TIME", 0)
    monkeypatch.setattr(watching, "_after_a_rest", lambda _: float("inf"))
    changes, graph = store.watch(), zoo.linear(postgres_database.saver)
    graph.invoke({"log": []}, config())
    assert changes.poll() == {"t"}
    postgres_database.saver.put_writes(graph.get_state(config()).config, [("log", [])], "task")
    assert changes.poll() == {"t"}
    store.checkpoint_ids("old", "")
    postgres_database.execute(OLD_WRITE)
    assert changes.poll() == {"old"}
    postgres_database.execute(OLD_THREAD.replace("'old'", "'copied'"))
    assert not changes.poll()
    changes._next_sweep = 0
    assert "copied" in changes.poll()
    assert changes.poll() == ()
