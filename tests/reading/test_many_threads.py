import json
import subprocess
import sys

from explorer.history.feed import ThreadFeed
from explorer.storage import open_store
from explorer.storage.sqlite.listing import SPAN_ROWS
from tests.support import zoo_graphs as zoo
from tests.support.databases import config

COPIES = SPAN_ROWS + 7


def test_a_fleet_that_is_read_in_shares_keeps_its_order(sqlite_database):
    zoo.breakpoint_before(sqlite_database.saver).invoke({"topic": "Needle"}, config())
    sqlite_database.execute(
        f"WITH RECURSIVE n(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM n WHERE n < {COPIES}) INSERT INTO checkpoints"
        " SELECT n, checkpoint_ns, checkpoint_id, parent_checkpoint_id, type, checkpoint, metadata FROM n, checkpoints"
    )

    def run(*arguments):
        command = [sys.executable, "-m", "explorer", arguments[0], sqlite_database.location, *arguments[1:], "--json"]
        return json.loads(subprocess.check_output(command))

    expected = [
        thread.thread_id for thread in list(ThreadFeed(open_store(sqlite_database.location)).load())[-1].threads
    ]
    assert len(expected) == COPIES + 1
    assert [(t["thread_id"], t["next"]) for t in run("threads")] == [(thread_id, ["b"]) for thread_id in expected]
    assert [(h["thread_id"], h["path"]) for h in run("search", "needle")] == [(found, "topic") for found in expected]
