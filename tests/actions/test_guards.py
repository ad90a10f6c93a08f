"""What must be refused, with nothing written and no node run."""

import dataclasses
import sqlite3
from contextlib import closing
from pathlib import Path

import ormsgpack
import pytest
from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer
from langgraph.types import Command

from explorer.errors import Refusal
from explorer.runner.actions import Edit, Fork, Reply, Resume
from tests.actions import graphs
from tests.support import zoo_graphs as zoo
from tests.support.databases import config


@pytest.mark.parametrize(
    ("writer", "reader", "cause"),
    [
        (graphs.line, zoo.router, "it has no node 'a', 'b'"),
        (graphs.planned, zoo.chat, "it has no node 'edit', 'merge', 'plan'"),
        (graphs.line, graphs.rewired, "the edges into 'b' differ"),
        (zoo.barrier, zoo.deferred, "lacks the edge"),
        (graphs.line, zoo.functional, "it has no node"),
    ],
)
@pytest.mark.parametrize("command", ["resume", "fork"])
def test_a_wrong_or_changed_graph(local_app, writer, reader, cause, command):
    assert cause in local_app.start(writer, fail=True).use(reader).refused(command)


def test_a_state_graph_on_a_thread_of_the_functional_api(local_app):
    assert "does not fit" in local_app.start(zoo.functional, [1]).use(graphs.line).refused("resume", "--answer", "1")


def store_object(app, module, name, fields, code=5):
    """Puts into the state an object that an earlier version of the application wrote."""
    stored = ormsgpack.Ext(code, ormsgpack.packb([module, name, fields]))
    saved = app.saver.get_tuple(config(checkpoint_id=app.before("use")))
    saved.checkpoint["channel_values"]["plan"] = stored
    app.saver.put(saved.parent_config, saved.checkpoint, saved.metadata, {})
    app.saver.serde = JsonPlusSerializer(__unpack_ext_hook__=lambda code, data: data)
    return saved.checkpoint["id"]


@pytest.mark.parametrize(
    ("name", "fields", "cause"),
    [
        ("Plan", {"title": "x", "files": [], "owner": "ada"}, "Plan has lost its field 'owner'"),
        ("Gone", {"title": "x"}, "Gone, which is not a data class"),
    ],
)
def test_a_fork_that_would_lose_part_of_an_object(local_app, name, fields, cause):
    start = store_object(local_app.start(zoo.typed), zoo.__name__, name, fields)
    assert cause in local_app.refused("fork", start, "--set", "topic=y")


def test_nothing_that_the_database_names_is_called(local_app, tmp_path):
    start = store_object(local_app.start(zoo.typed), "os", "mkdir", str(tmp_path / "made"), code=0)
    assert "os.mkdir" in local_app.refused("replay", start)
    assert not (tmp_path / "made").exists()


def test_a_thread_of_langgraph_js(local_app):
    app = local_app.start(graphs.line, fail=True)
    saved = app.saver.get_tuple(config())
    app.saver.put(saved.parent_config, {**saved.checkpoint, "ts": "2026-05-12T14:00:00.000Z"}, saved.metadata, {})
    assert "LangGraph.js" in app.refused("resume")


@pytest.mark.parametrize("action", [Resume("t"), Fork("t", edits=(Edit("set", "topic", "y"),))])
def test_a_head_that_moves_before_or_after_the_rehearsal(app, action):
    seen = app.start(graphs.line, fail=True).head
    with app.session(action) as session:
        session.rehearse()
        app.invoke(None)
        rows = app.rows()
        with pytest.raises(Refusal, match="has moved"):
            list(session.run())
    with app.session(dataclasses.replace(action, head_id=seen)) as session, pytest.raises(Refusal, match="has moved"):
        session.rehearse()
    assert (app.rows(), app.ran()) == (rows, [])


def test_a_question_that_someone_else_answers_meanwhile(app):
    with app.start(graphs.interview).session(Resume("t", answers=(Reply("Ada"),))) as session:
        session.rehearse()
        app.invoke(Command(resume="Bob"))
        with pytest.raises(Refusal, match="has moved"):
            list(session.run())
    assert app.ran() == []


def test_a_write_without_a_terminal_needs_yes(local_app):
    app = local_app.start(graphs.line, fail=True)
    assert "--yes" in app.cli.refusal(*app.arguments("resume"))
    assert app.ran() == []


def test_an_old_file_keeps_its_bytes_until_something_is_written(local_app, tmp_path):
    app = local_app.start(graphs.line, fail=True)
    app.location = str(tmp_path / "old ?#%.db")
    app.database.execute("VACUUM INTO ?", app.location)
    with closing(sqlite3.connect(app.location)) as old:
        old.execute("ALTER TABLE writes DROP COLUMN task_path")
    before = Path(app.location).read_bytes()
    app.words("fork", "--set", "topic=y", "--run")
    app.refused("fork", "--set", "nope=1")
    assert Path(app.location).read_bytes() == before
    app.do("resume")
    assert app.ran() == ["b", "c"]
    assert not list(tmp_path.glob(".*.lock"))


def test_a_database_that_cannot_be_written_runs_no_node(make_app, postgres_database):
    app = make_app(postgres_database).start(graphs.line, fail=True)
    app.location += ("&" if "?" in app.location else "?") + "options=-cdefault_transaction_read_only%3Don"
    assert "read-only" in app.refused("resume")


def test_the_databases_password_shows_in_no_error(make_app, postgres_database):
    app = make_app(postgres_database).start(graphs.line, fail=True)
    app.location, app.spec = app.location.replace("@", ":hunter22@"), f"{graphs.__name__}:indiscreet"
    assert "cannot connect to ‹masked›" in app.refused("resume", "--config", "server=hunter22")
