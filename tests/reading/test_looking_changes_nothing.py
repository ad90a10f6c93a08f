import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from explorer.history.feed import ThreadFeed
from explorer.storage import open_store
from explorer.storage.sqlite.file import ReadOnlyFile
from tests.support import zoo_graphs as zoo
from tests.support.databases import SqliteDatabase, config

TOPIC = {"topic": "demo", "log": []}
# Root ignores a folder's permissions, so the reader gives up root once it has imported what it needs.
READER = """
import os, sys
import explorer.cli.threads, explorer.storage.sqlite.opening
from explorer.cli import main
if os.geteuid() == 0:
    os.setuid(65534)
main(["threads", sys.argv[1], "--json"])
"""


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def leave_behind(source, folder, suffixes):
    """Copies a file in use, as a killed process or a careless copy leaves it."""
    for suffix in suffixes:
        shutil.copyfile(source + suffix, folder / f"left.db{suffix}")
    return folder / "left.db"


def test_a_file_at_rest_keeps_its_bytes_and_gets_no_neighbours(tmp_path, cli):
    with SqliteDatabase(tmp_path / "a.db") as database:
        zoo.nested(database.saver).invoke(TOPIC, config())
    before = contents(tmp_path)
    for command in (["threads"], ["history", "t"], ["show", "t"], ["blame", "t", "log"], ["search", "demo"]):
        assert cli.json(command[0], database.location, *command[1:])
    assert contents(tmp_path) == before


def test_data_that_is_only_in_the_wal_is_read_and_stays_there(sqlite_database, tmp_path_factory, cli):
    zoo.linear(sqlite_database.saver).invoke(TOPIC, config())
    folder = tmp_path_factory.mktemp("copy")
    path = leave_behind(sqlite_database.location, folder, ["", "-wal"])
    before = contents(folder)
    assert len(cli.json("threads", path)) == 1
    assert contents(folder).items() >= before.items()


@pytest.mark.parametrize("suffixes", [[""], ["", "-wal"], ["", "-wal", "-shm"]], ids="+".join)
def test_a_read_only_folder(sqlite_database, suffixes):
    zoo.linear(sqlite_database.saver).invoke(TOPIC, config())
    if suffixes == [""]:
        sqlite_database.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    with tempfile.TemporaryDirectory() as name:
        path = leave_behind(sqlite_database.location, Path(name), suffixes)
        Path(name).chmod(0o555)
        done = subprocess.run([sys.executable, "-c", READER, path], capture_output=True, text=True)
        assert done.stderr == ""
        assert len(json.loads(done.stdout)) == 1


def test_a_half_read_timeline_never_blocks_the_application(sqlite_database):
    zoo.goto_loop(sqlite_database.saver).invoke(TOPIC, config())
    store = open_store(sqlite_database.location)
    rows = store.checkpoints("t", "", store.checkpoint_ids("t", ""))
    next(rows)
    feed = ThreadFeed(store)
    next(feed.load())
    sqlite_database.execute("PRAGMA busy_timeout=0")
    zoo.linear(sqlite_database.saver).invoke(TOPIC, config("other"))
    assert sqlite_database.execute("PRAGMA wal_checkpoint(TRUNCATE)") == [(0, 0, 0)]


def test_browsing_imports_neither_langgraph_nor_a_stored_class(sqlite_database):
    zoo.typed(sqlite_database.saver).invoke(TOPIC, config())
    command = [sys.executable, "-X", "importtime", "-m", "explorer", "show", sqlite_database.location, "t"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "Fix totals" in done.stdout
    assert not [name for name in ("langgraph", "langchain", "pydantic", "zoo_graphs", "textual") if name in done.stderr]


def test_a_long_read_ends_although_a_writer_keeps_coming_and_going(tmp_path):
    def write():
        with SqliteDatabase(tmp_path / "a.db") as database:
            zoo.linear(database.saver).invoke({"topic": "x" * 5000}, config())

    def outlast_a_writer(connection):
        next(tries)
        found = connection.execute("SELECT DISTINCT thread_id FROM checkpoints").fetchall()
        write()
        return found

    write()
    tries = iter(range(10))
    assert ReadOnlyFile(str(tmp_path / "a.db")).read(outlast_a_writer) == [("t",)]
