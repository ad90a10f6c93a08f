import contextlib
import subprocess
import sys

import psycopg
import pytest

from explorer.errors import Refusal
from explorer.installing import extra_command
from explorer.storage import open_store
from tests.support import zoo_graphs as zoo
from tests.support.databases import config

PASSWORD = "hunter2"


@pytest.fixture
def database(postgres_database):
    zoo.linear(postgres_database.saver).invoke({"log": []}, config())
    return postgres_database


@pytest.fixture
def reader(database):
    """A role that may only SELECT."""
    role = f"reader_{database.name}"
    database.execute(f"CREATE ROLE {role} LOGIN PASSWORD '{PASSWORD}'")
    database.execute(f"GRANT SELECT ON checkpoints, checkpoint_blobs, checkpoint_writes TO {role}")
    return role


def one_line(message):
    assert message.count("\n") == 1
    assert PASSWORD not in message
    return message


def test_a_role_with_only_select_can_browse_but_not_prune(cli, database, reader, tmp_path):
    url = database.server.url(database.name, f"{reader}:{PASSWORD}")
    for command in (["threads"], ["history", "t"], ["show", "t"], ["search", "a"], ["blame", "t", "log"], ["size"]):
        assert cli.json(command[0], url, *command[1:])
    assert cli.json("export", url, "t", tmp_path / "out.db")["checkpoints"] == 5
    assert "needs SELECT and DELETE" in one_line(cli.refusal("prune", url, "--older-than", "0", "--yes", "--json"))
    assert "There is no thread" in one_line(cli.refusal("history", url, "other"))
    with contextlib.closing(open_store(url)) as store:
        assert store.watch().poll() == ()


def test_libpqs_settings_work(cli, database, reader, monkeypatch):
    settings = {"HOST": database.server.folder, "PORT": 5432, "USER": reader, "DATABASE": database.name}
    for name, value in (settings | {"PASSWORD": PASSWORD}).items():
        monkeypatch.setenv(f"PG{name}", str(value))
    assert len(cli.json("threads", "postgresql://")) == 1


def test_each_failure_gets_one_line_with_its_remedy(cli, database, reader, tmp_path):
    url, login = database.server.url, f"{reader}:{PASSWORD}"
    assert "server is running" in one_line(cli.refusal("threads", f"postgresql://{login}@/db?host={tmp_path}"))
    assert "PGPASSWORD" in one_line(cli.refusal("threads", url(database.name, f"{login}-wrong")))
    assert '"absent" does not exist' in one_line(cli.refusal("threads", url("absent", login)))
    assert "no LangGraph checkpoint tables" in one_line(cli.refusal("threads", url("postgres", login)))
    database.execute(f"REVOKE SELECT ON checkpoint_blobs FROM {reader}")
    assert "needs SELECT on" in one_line(cli.refusal("threads", url(database.name, login)))


@pytest.mark.parametrize(
    "url",
    [
        "postgresql://me:hunter2%zz@/db?host={}",
        "postgresql://me:a@hunter2@/db?host={}",
        "postgresql://me:hunter2/b@/db?host={}",
        "postgresql://me:1/hunter2@/db?host={}",
        "postgresql://me@/db?host={}&password=a&hunter2",
        "postgresql://me@/db?host={}&password=hunter2",
        "postgresql+psycopg://me:hunter2@/db?host={}",
        "host={} password=hunter2",
        "Server={};Pwd=hunter2",
        "postgresql:/me:hunter2@/db?host={}",
        "postgresql//me:hunter2@/db?host={}",
        "postgresql:me:hunter2@/db?host={}",
        "me:hunter2@/db?host={}",
        "me:a hunter2@/db?host={}",
        "'postgresql://me:hunter2@/db?host={}'",
        "DATABASE_URL=postgresql://me:hunter2@/db?host={}",
        "jdbc:postgresql:///db?host={}&password=hunter2",
        "postgresql:///db?host={}&sslmode=require?password=hunter2",
        "postgresql:///db&password=hunter2?host={}",
    ],
)
def test_no_piece_of_a_password_shows_in_an_error(cli, tmp_path, url):
    one_line(cli.refusal("threads", url.format(tmp_path)))


def test_a_url_in_the_wrong_place_does_not_show_its_password(cli, sqlite_database, tmp_path):
    url = f"postgresql://me:{PASSWORD}@/db?host={tmp_path}"
    for arguments in (("threads", "a.db", url), ("history", sqlite_database.location, url)):
        message = cli.refusal(*arguments)
        assert "postgresql://…" in message
        assert PASSWORD not in message


@pytest.mark.parametrize("start", ["postgresql:/", "postgres//", "postgresql+psycopg://", "mysql://", ""])
def test_nor_does_a_mistyped_one(cli, sqlite_database, tmp_path, start):
    url = f"{start}me:{PASSWORD}@/db?host={tmp_path}"
    for arguments in (("threads", "a.db", url), ("history", sqlite_database.location, url)):
        assert PASSWORD not in cli.refusal(*arguments)
    assert "'user:ada@example.com'" in cli.refusal("history", sqlite_database.location, "user:ada@example.com")


def test_spaces_around_a_pasted_url_are_ignored(cli, database):
    for url in (
        f" {database.location}",
        f"{database.location}\r\n",
        database.location.replace("postgres", "Postgres", 1),
    ):
        assert len(cli.json("threads", url)) == 1
        assert cli.json("size", url)


def test_tables_in_another_schema_are_pointed_out_and_then_read(cli, database):
    database.execute("ALTER SCHEMA public RENAME TO agents")
    assert "options=-csearch_path%3Dagents" in cli.refusal("threads", database.location)
    assert len(cli.json("threads", f"{database.location}&options=-csearch_path%3Dagents")) == 1


def test_the_missing_extra_is_named_and_sqlite_does_not_need_it(sqlite_database, tmp_path):
    script = "import sys; sys.modules['psycopg'] = None; from explorer.cli import main; main(sys.argv[1:])"

    def size(location):
        return subprocess.run([sys.executable, "-c", script, "size", location], capture_output=True, text=True)

    assert size(sqlite_database.location).returncode == 0
    assert extra_command("postgres") in one_line(size(f"postgresql:///db?host={tmp_path}").stderr)


def test_a_dropped_connection_is_made_anew(database):
    drop = "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE application_name = 'forge-explorer'"
    with contextlib.closing(open_store(database.location)) as store:
        assert database.execute(drop)
        assert len(store.thread_keys()) == 1
        with pytest.raises(Refusal, match="was lost"):
            store.server.transact(lambda cursor: (database.execute(drop), cursor.execute("SELECT 1")))
        assert len(store.thread_keys()) == 1


def test_browsing_cannot_write_and_leaves_nothing_in_its_session(database):
    with contextlib.closing(open_store(database.location)) as store:
        with pytest.raises(Refusal, match="read-only"):
            store.server.query("DELETE FROM checkpoints RETURNING 1")
        for _ in range(8):
            rows = store.heads(store.thread_keys())
            assert next(rows)
        states = "SELECT DISTINCT state FROM pg_stat_activity WHERE application_name = 'forge-explorer'"
        assert database.execute(states) == [("idle",)]
        # Behind a pooler, the next transaction may be another client's.
        [connection] = store.server._idle
        assert connection.execute("SELECT * FROM pg_prepared_statements").fetchall() == []
        assert connection.execute("SELECT name FROM pg_settings WHERE source = 'session'").fetchall() == []


def test_threads_are_listed_without_a_round_trip_for_each(cli, database, monkeypatch):
    database.execute(
        "INSERT INTO checkpoints SELECT 't' || n, checkpoint_ns, checkpoint_id, parent_checkpoint_id, type, checkpoint,"
        " metadata FROM checkpoints, generate_series(1, 599) n"
    )
    statements, execute = [], psycopg.Cursor.execute
    monkeypatch.setattr(psycopg.Cursor, "execute", lambda *a, **options: statements.append(1) or execute(*a, **options))
    assert len(cli.json("threads", database.location)) == 600
    assert len(statements) <= 10
