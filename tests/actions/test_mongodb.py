"""Actions on MongoDB: a choice of the other stores' tests, and what a server without transactions needs."""

import subprocess
import sys
from contextlib import closing

import pytest
from langgraph.types import Command

from explorer.worker.errors import Refused
from explorer.worker.running.collisions import SoleWriter
from explorer.worker.running.pausing import Paused
from explorer.worker.saving.address import address
from explorer.worker.saving.content import PLAIN
from explorer.worker.saving.database import open_database
from tests.actions import graphs, test_collisions, test_fork
from tests.support import zoo_graphs as zoo
from tests.support.mongodb import MongoDatabase

test_another_writer = test_collisions.test_a_turn_that_the_application_stores_during_our_run_stays_the_head
test_another_writer_with_a_slow_clock = test_collisions.test_a_turn_whose_id_is_lower_than_ours_still_ends_as_the_head
test_a_deletion = test_collisions.test_a_thread_that_is_deleted_during_our_run_does_not_come_back
test_an_answer = test_collisions.test_a_failed_or_waiting_thread_is_not_taken_for_a_running_one
test_a_fork = test_fork.test_an_edit_at_a_stuck_head_keeps_the_finished_results
test_a_new_thread = test_fork.test_a_new_thread_leaves_the_original_untouched
test_a_restore = test_fork.test_an_old_head_comes_back_with_its_results_and_its_error


@pytest.fixture
def database(mongodb_database):
    return mongodb_database


def test_replay_send_try_and_check(app):
    app.start(graphs.line).do("replay", app.before("c"))
    assert app.ran() == ["c"]
    app.do("send", "--input", '{"topic": "y"}')
    assert (app.ran(), app.values()["topic"]) == (["a", "b", "c"], "y")
    rows = app.rows()
    tried = app.cli("try", app.location, "t", app.before("b"), "--graph", app.spec, "--yes")
    assert tried.exit_code == 0, tried.output
    checked = app.cli.json("check", app.location, "--graph", app.spec, "--history")
    assert ([one["verdict"] for one in checked], app.rows()) == (["fits"], rows)


def test_a_second_explorer_is_kept_off_until_the_lease_has_run_out(app):
    app.start(graphs.line, fail=True)
    leases = app.saver.db.forge_explorer_leases
    with closing(open_database("mongodb", app.location)) as other, other.claim("t"):
        assert "Another explorer is running" in app.refused("resume")
        left = leases.find_one()
    leases.insert_one({**left, "until": left["until"].replace(year=2020)})  # as a killed explorer leaves it
    assert (app.do("resume")["status"], leases.count_documents({})) == ("done", 0)


_KILLED = """
import os, sys
from pymongo import monitoring
from explorer.worker.saving.content import PLAIN
from explorer.worker.saving.database import open_database
from tests.actions.test_mongodb import store_two_steps

class Killer(monitoring.CommandListener):
    def started(self, event): pass
    def succeeded(self, event):
        if event.command_name == "update":
            os.kill(os.getpid(), 9)

monitoring.register(Killer())
store_two_steps(open_database("mongodb", sys.argv[1]))
"""


def store_two_steps(database, size=1):
    saver = database.writer(PLAIN)
    with database.transaction():
        for checkpoint_id in ("y", "z"):
            head = saver.get_tuple(address("t")).checkpoint
            stored = saver.put(address("t"), {**head, "id": checkpoint_id, "more": bytes(size)}, {}, {})
            saver.put_writes(stored, [("log", ["kept"])], "task")


def test_a_kill_after_the_first_command_leaves_the_old_head(app):
    rows = app.start(graphs.line).rows()
    assert subprocess.run([sys.executable, "-c", _KILLED, app.location]).returncode == -9
    assert (app.rows(), app.saver.writes_collection.count_documents({"task_id": "task"})) == (rows, 2)


def test_a_state_over_the_limit_is_refused_before_anything_is_sent(app):
    app.start(graphs.line)
    with closing(open_database("mongodb", app.location)) as database, pytest.raises(Refused, match="16 MiB"):
        store_two_steps(database, 2**24)
    assert app.saver.writes_collection.count_documents({"task_id": "task"}) == 0


def test_our_documents_expire_as_the_applications_do(make_app, mongodb_server):
    with MongoDatabase(mongodb_server, ttl=3600) as database:
        assert make_app(database).start(zoo.router).do("fork", "--set", "topic=y")
        assert database.saver.checkpoint_collection.count_documents({"created_at": None}) == 0


def test_a_replica_set_stores_all_or_nothing(make_app, start_mongodb):
    with start_mongodb("--replSet", "one") as server, MongoDatabase(server) as database:
        app = make_app(database).start(graphs.planned, fail=True)
        app.do("fork", "--set", "files[2]=c.py", "--run")
        assert app.ran() == ["edit:c.py", "merge"]
        app.saver.db.command("collMod", "checkpoints", validator={"checkpoint_id": {"$ne": "z"}})
        with closing(open_database("mongodb", app.location)) as ours, pytest.raises(Refused, match="validation"):
            store_two_steps(ours)
        assert app.head != "y" and app.saver.writes_collection.count_documents({"task_id": "task"}) == 0


def test_a_task_of_unknown_status_can_be_answered_at_once(app):
    app.start(test_collisions.approvals).invoke(Command(resume="first"))
    app.saver.put_writes(app.state().config, [("__error__", "an old error")], app.state().tasks[0].id)
    assert app.cli.json("threads", app.location)[0]["status"] == "unknown"
    app.idle = "10m"
    assert app.do("resume", "--answer", "second")["status"] == "done"


@pytest.mark.parametrize("ours", ["checkpoint", "result", "error"])
@pytest.mark.parametrize("theirs", ["turn", "deletion"])
def test_a_write_that_lands_just_after_the_applications_is_withdrawn(app, monkeypatch, ours, theirs):
    head = app.start(graphs.line, fail=True).saver.get_tuple(address("t"))
    [(task_id, _, _)] = head.pending_writes
    path = app.saver.writes_collection.find_one({"task_id": task_id})["task_path"]
    left = []

    def documents():
        return [*app.saver.checkpoint_collection.find(), *app.saver.writes_collection.find()]

    with closing(open_database("mongodb", app.location)) as database:
        writer, send = SoleWriter(database.writer(PLAIN), database, "t", app.head), database._send

        def send_late(session):
            app.graph.update_state(head.config, {"topic": "y"}) if theirs == "turn" else app.saver.delete_thread("t")
            left.extend(documents())
            return send(session)

        monkeypatch.setattr(database, "_send", send_late)
        if ours == "checkpoint":
            with pytest.raises(Paused):
                writer.put(head.config, {**head.checkpoint, "id": "z"}, {}, {})
        else:
            writer.put_writes(head.config, [("log" if ours == "result" else "__error__", "late")], task_id, path)
    assert writer.has_collided and documents() == left
