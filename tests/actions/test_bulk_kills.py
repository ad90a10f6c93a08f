"""The commands that change many threads are killed again and again, while an application writes beside them.

BULK_KILLS is the number of kills in each test. The moments are seeded, and no assertion depends on where one lands.
"""

import os
import random
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext

from tests.actions import deployed
from tests.doctor import graphs as doctors_graphs
from tests.doctor.support import dangle
from tests.housekeeping.graphs import delta, run, with_subgraphs, worker
from tests.support.databases import config

KILLS = int(os.environ.get("BULK_KILLS", "1"))
THREADS = [f"t{number:03}" for number in range(4 * KILLS + 4)]

# Small transactions, so that a small database has many moments to be killed at.
_COMMAND = """
from explorer.cli import main
from explorer.housekeeping.delete import plan
from explorer.housekeeping.prune import delete
from explorer.storage import maintenance
from explorer.storage.postgres import importer
from explorer.storage.sqlite import eraser
plan.BYTES_AT_ONCE = delete.BYTES_AT_ONCE = importer._BYTES_AT_ONCE = eraser._STEP_BYTES = 2000
maintenance.HUGE_WEIGHT = 40_000
main()
"""


@contextmanager
def application_on(database):
    """It adds turns to a thread of its own. None may fail, and none may be lost."""
    graph, ended = worker(database.saver), threading.Event()

    def write():
        turns = 0
        while not turns or not ended.wait(0.2):
            graph.invoke({"log": []}, config("live"), durability="sync")
            turns += 1
        return turns

    with ThreadPoolExecutor() as pool:
        writing = pool.submit(write)
        try:
            yield
        finally:
            ended.set()
    assert graph.get_state(config("live")).values["log"] == ["x"] * 3 * writing.result()


def kills(watched, *arguments):
    """Yields after each kill, which comes soon after the command's first write, and then after a run to its end."""
    chance, landed = random.Random(KILLS), 0
    command = [sys.executable, "-c", _COMMAND, *arguments, "--yes"]

    def rows():
        sql = "SELECT count(*), count(DISTINCT type) FROM checkpoints WHERE thread_id != 'live'"
        with watched.saver.lock if "://" not in watched.location else nullcontext():
            return watched.execute(sql)

    for _ in range(KILLS):
        before = rows()
        with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
            while process.poll() is None and rows() == before:
                time.sleep(0.01)
            time.sleep(chance.random() * 0.02)
            process.kill()
        landed += process.returncode == -signal.SIGKILL
        yield False
    print(f"{landed} of {KILLS} kills came while it ran")
    deadline = time.monotonic() + 120  # the worker of a killed command may hold a thread for a moment longer
    while (
        last := subprocess.run(command, capture_output=True, text=True)
    ).returncode or "Another explorer" in last.stdout:
        assert time.monotonic() < deadline, last.stdout + last.stderr
    yield True


def history(graph, thread_id):
    return [(one.config, one.values, one.next) for one in graph.get_state_history(config(thread_id))]


def fill(saver):
    """The graph of each thread. Their lengths differ, so that some threads count as huge."""
    kinds = [(worker(saver), {"log": []}), (delta(saver, 3), {"file": "f"}), (with_subgraphs(saver), {"title": ""})]
    chance, graphs = random.Random(0), {}
    for thread_id in THREADS:
        graphs[thread_id], given = chance.choice(kinds)
        for _ in range(chance.randint(1, 4)):
            graphs[thread_id].invoke(given, config(thread_id, batch="old"), durability="sync")
    return graphs


def test_a_repair_is_stored_once_or_not_at_all(app):
    def kinds(thread_id):
        return [message.type for message in app.values(thread_id)["messages"]]

    app.use(doctors_graphs.agent)
    for thread_id in THREADS:
        dangle(app, thread_id)
    broken = kinds(THREADS[0])
    mended = [*broken[:2], "tool", *broken[2:]]
    with application_on(app.database):
        options = "--fix", "--status", "failed", "--graph", app.spec, "--idle", "0"
        for is_last in kills(app.database, "doctor", app.location, *options):
            assert all(kinds(thread_id) in (mended, mended if is_last else broken) for thread_id in THREADS)


def test_a_fork_is_stored_once_or_not_at_all(app):
    for thread_id in THREADS:
        app.start(deployed.reviewed, thread=thread_id)
    options = "--rename-node", "review=approve", "--append", "log=x", "--status", "interrupted"
    old_graph, arguments = app.graph, app.use(deployed.approved).arguments("fork", *options, thread="--all")
    with application_on(app.database):
        for is_last in kills(app.database, *arguments):
            for thread_id in THREADS:
                old, new = old_graph.get_state(config(thread_id)), app.state(thread_id)
                is_old = (old.values["log"], old.next, len(old.interrupts)) == (["draft"], ("review",), 1)
                is_new = (new.values["log"], new.next, len(new.interrupts)) == (["draft", "x"], ("approve",), 1)
                assert is_new or (is_old and not is_last)


def test_a_deleted_thread_is_whole_gone_or_refused(database):
    graphs = fill(database.saver)
    whole = {thread_id: history(graph, thread_id) for thread_id, graph in graphs.items()}
    with application_on(database):
        for _ in kills(database, "delete", database.location, "--where", "batch=old"):
            for thread_id, graph in graphs.items():
                try:
                    # On Postgres, a commit that was sent before the kill may land between two reads.
                    assert history(graph, thread_id) in (whole[thread_id], []) or not history(graph, thread_id)
                except NotImplementedError as error:
                    assert "partly deleted" in str(error)
    others = ["checkpoint_writes", "checkpoint_blobs"] if "://" in database.location else ["writes"]
    for table in ("checkpoints", *others):
        assert database.execute(f"SELECT DISTINCT thread_id FROM {table}") == [("live",)]


def test_a_trimmed_thread_keeps_its_last_states(database):
    def last_states():
        places = {thread_id: [one[0] for one in kept] for thread_id, kept in expected.items()}
        return {name: [(at, *graphs[name].get_state(at)[:2]) for at in some] for name, some in places.items()}

    graphs = fill(database.saver)
    expected = {thread_id: history(graph, thread_id)[:2] for thread_id, graph in graphs.items()}
    run(worker(database.saver), "plain")
    with application_on(database):
        for _ in kills(database, "prune", database.location, "--keep", "2"):
            assert last_states() == expected
    assert len(history(worker(database.saver), "plain")) == 2


def test_a_moved_thread_is_whole_or_absent(sqlite_database, postgres_database):
    source, target = sqlite_database, postgres_database
    graphs = fill(source.saver)
    whole = {thread_id: history(graph, thread_id) for thread_id, graph in graphs.items()}
    with application_on(source), application_on(target):
        for is_last in kills(target, "export", source.location, "--all", target.location, "--where", "batch=old"):
            for thread_id, graph in graphs.items():
                there = history(graph.copy({"checkpointer": target.saver}), thread_id)
                assert there == whole[thread_id] or not (there or is_last)
    assert whole == {thread_id: history(graph, thread_id) for thread_id, graph in graphs.items()}
