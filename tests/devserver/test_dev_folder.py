"""The folder of `langgraph dev`: one that a real server recorded, and one that a real server is writing."""

import json
import os
import shutil
import sqlite3
import subprocess
import sys
import time
from datetime import UTC, datetime
from typing import Annotated, TypedDict

import pytest
from langgraph.channels.transcript import TranscriptChannel
from langgraph.graph import START, StateGraph
from langgraph.store.memory import InMemoryStore
from langgraph.types import interrupt

import explorer
from explorer.api.trying import FileWatch
from explorer.errors import Unsupported
from explorer.worker.dev_folder import files
from explorer.worker.graphs.dev_store import DevStore
from tests.housekeeping.graphs import run, worker
from tests.reading.test_status import attempt, fails, parallel
from tests.support.databases import SqliteDatabase, config
from tests.support.dev_server import ASKING, CHAT, DONE, FAILED, FolderSaver, copy_of_project, dev_server, save
from tests.support.screen import Miss, See, drive, explorer_on

STATUSES = {"idle": "done", "error": "failed", "interrupted": "interrupted"}


def contents(folder):
    return {file.name: (file.read_bytes(), file.stat().st_mtime_ns) for file in folder.iterdir()}


def essentials(values):
    said = [(message["type"], message["content"]) for message in values.get("messages", ())]
    return {key: value for key, value in {**values, "messages": said}.items() if value != []}


def assert_agrees(cli, location, answers):
    listed = {thread["thread_id"]: thread["status"] for thread in cli.json("threads", location)}
    assert listed == {thread_id: STATUSES[answer["status"]] for thread_id, answer in answers.items()}
    for thread_id, answer in answers.items():
        steps = cli.json("history", location, thread_id)
        for step, state in zip(steps, answer["history"], strict=True):
            assert (step["checkpoint_id"], step["next"]) == (state["checkpoint_id"], state["next"])
            shown = cli.json("show", location, thread_id, step["checkpoint_id"])
            assert essentials(shown["values"]) == essentials(state["values"])


def test_a_real_server_is_behind_until_it_stops_and_then_agrees(cli, tmp_path):
    project = copy_of_project(tmp_path / "shop", recorded=False)
    with dev_server(project) as server, explorer.open(project) as database:
        feed = database.watch()
        assert [listing.total for listing in feed.load()] == [0]
        server.run_all()
        answers = server.answers()  # asking for a state ends its saving of checkpoints
        server.run(late := DONE[:-1] + "9", "review", {"item": "ink"})
        deadline = time.monotonic() + 60
        while "lag behind" not in (database.notice or ""):
            assert time.monotonic() < deadline
            time.sleep(0.1)
        assert all(way in cli("threads", project).stderr for way in ("its URL", "Ctrl-C"))
        answers |= server.answers([late])
    listing = feed.poll()
    assert (listing.total, listing.notice) == (5, None)
    assert_agrees(cli, project, answers)


def test_the_recorded_threads_are_as_the_server_answered_also_in_an_export(cli, project, folder, tmp_path):
    answers, before = json.loads((project / "answers.json").read_text()), contents(folder)
    assert_agrees(cli, project, answers)
    assert cli("export", folder, ASKING, tmp_path / "copy.db").exit_code == 0
    assert_agrees(cli, tmp_path / "copy.db", {ASKING: answers[ASKING]})
    assert contents(folder) == before


def test_titles_search_stats_report_and_doctor(cli, project):
    assert cli.json("threads", project, "--titles")[0]["title"] == "Where is my parcel?"
    assert [thread["thread_id"] for thread in cli.json("threads", project, "--where", "graph_id=returns")] == [FAILED]
    assert {hit["thread_id"] for hit in cli.json("search", project, "grüße")} == {CHAT}
    ship = next(node for node in cli.json("stats", project)["nodes"] if node["name"] == "ship")
    assert (ship["runs"], ship["failures"]) == (2, 1)
    assert "ZeroDivisionError" in cli("report", project, FAILED).stdout
    assert cli.json("doctor", project, DONE) == []


def test_a_try_gets_the_projects_graph_the_context_and_the_store_and_writes_nothing(cli, project, folder):
    shop, before = project / "shop.py", contents(folder)
    shop.write_text(shop.read_text().replace('12 // state["count"]', "1"))
    with explorer.open(project) as database:  # from another folder than the project's
        plan = database.thread(FAILED).try_step()
        assert plan.rehearsal.graph == "returns"
        [result] = plan.run().results
        assert (result.verdict, result.output["log"]) == ("fixed", ["jam to Oslo"])
        with pytest.raises(Unsupported, match="export the thread"):
            plan.keep()
    assert contents(folder) == before


def test_what_the_runs_context_lacked_is_not_asked_for(cli, project):
    run = cli.json("show", project, FAILED)["run"]
    assert (run["status"], run["context"]) == ("error", {"name": "bo", "address": {"city": "Oslo"}})
    shop = project / "shop.py"
    source = shop.read_text().replace("    address: dict\n", "    address: dict\n    share: int = 1\n")
    source = source.replace('12 // state["count"]', "runtime.context.share")
    asking = "def ask(state: Order, runtime):\n    print(runtime.context)"  # its graph declares no context
    shop.write_text(source.replace("def ask(state: Order):", asking))
    with explorer.open(project) as database:
        assert [result.verdict for result in database.thread(FAILED).try_step().run().results] == ["fixed"]
        assert database.thread(ASKING).try_step().rehearsal.context_fields == ()


def test_check_names_the_thread_that_a_rename_strands(cli, project):
    shop = project / "shop.py"
    shop.write_text(shop.read_text().replace('"approval"', '"consent"'))
    verdicts = {
        each["thread_id"]: each["verdict"] for each in json.loads(cli("check", project, "--history", "--json").stdout)
    }
    assert verdicts == {DONE: "fits", FAILED: "fits", ASKING: "breaks", CHAT: "fits"}


def test_a_capture_passes_without_the_folder(cli, project, folder, monkeypatch):
    monkeypatch.chdir(project)
    last = cli.json("history", ".", DONE)[1]["checkpoint_id"]
    captured = cli("capture", ".", DONE, last, "--to", "test_ship.py")
    assert captured.exit_code == 0, captured.output
    shutil.rmtree(folder)
    tested = subprocess.run([sys.executable, "-m", "pytest", "-q", "test_ship.py"], capture_output=True, text=True)
    assert "1 passed" in tested.stdout, tested.stdout


def test_an_export_can_be_answered(cli, project, monkeypatch):
    monkeypatch.chdir(project)
    cli("export", ".", ASKING, "copy.db")
    assert cli("resume", "copy.db", ASKING, "--answer", "yes", "--yes").exit_code == 0
    assert cli.json("show", "copy.db", ASKING)["values"]["log"] == ["yes"]


@pytest.mark.parametrize("command", [["resume", FAILED], ["send", CHAT, "Hi"], ["prune", "--older-than", "1d"]])
def test_what_writes_is_refused_with_the_way_forward(cli, project, command):
    said = cli.refusal(command[0], project, *command[1:], "--yes")
    assert "never writes there" in said and ("export the thread" in said or "through the server" in said)


def test_files_older_than_a_run_or_missing_are_said_to_lag(cli, project, folder):
    assert cli("threads", project).stderr == ""
    last = max(files.RUNS.read(folder).values(), key=lambda run: run.updated_at)
    os.utime(folder / files.WRITES.name, (0, last.updated_at - 0.2))
    assert f"they lack the latest steps of thread {CHAT}." in cli("threads", project, "--json").stderr
    (folder / files.BLOBS.name).unlink()
    assert [thread["thread_id"] for thread in cli.json("threads", project, "--status", "unknown")] == [CHAT, DONE]
    (folder / files.RUNS.name).write_bytes(b"\x80\x02}")
    assert "may lag behind" in cli("threads", project).stderr


def test_the_screen_follows_the_files_and_refuses_to_write(project, folder):
    aside = (folder / files.CHECKPOINTS.name).rename(project / "aside")
    drive(
        explorer_on(project),
        See("◐ behind"),
        See("lag behind the server"),
        lambda _: aside.rename(folder / files.CHECKPOINTS.name),
        See("● live"),
        See("Where is my parcel?"),
        Miss("r resume"),
        "j j",
        See("T try it"),
        "f",
        See("That did not work"),
        See("restore."),
    )


def test_a_transcript_shows_as_its_messages_also_on_a_branch(cli, tmp_path):
    class Chat(TypedDict):
        messages: Annotated[list, TranscriptChannel(list)]

    builder = StateGraph(Chat).add_node("reply", lambda _: {"messages": [("ai", "Hello")]}).add_edge(START, "reply")
    graph = builder.compile(FolderSaver(tmp_path))
    graph.invoke({"messages": [("user", "Hi")]}, config())
    first = graph.get_state(config()).config
    graph.invoke({"messages": [("user", "One")]}, config())
    graph.invoke({"messages": [("user", "Two")]}, first)
    said = [message["content"] for message in cli.json("show", tmp_path, "t")["values"]["messages"]]
    assert said == ["Hi", "Hello", "Two", "Hello"]


@pytest.mark.parametrize("durability", ["exit", "async"])
def test_edits_and_runs_that_skip_checkpoints_are_not_taken_for_missing_values(cli, tmp_path, durability):
    graph = worker(FolderSaver(tmp_path))
    graph.invoke({"log": []}, config(), durability=durability)
    graph.update_state(config(), {"title": "edited"})
    graph.invoke({"log": []}, config(), durability=durability)
    states = list(graph.get_state_history(config()))
    shown = [cli.json("show", tmp_path, "t", state.config["configurable"]["checkpoint_id"]) for state in states]
    assert [essentials(step["values"]) for step in shown] == [essentials(state.values) for state in states]


def test_store_items_keep_their_times_and_those_with_objects_are_named(tmp_path):
    store = InMemoryStore()
    store.put(("a",), "plain", {"tags": {"x"}, "pair": (1, 2.5)})
    store.put(("a",), "odd", {"path": tmp_path})
    save(tmp_path / "store.pckl", {("a",): {key: store.get(("a",), key) for key in ("plain", "odd")}})
    copy = DevStore(tmp_path, has_index=False)
    assert [item.dict() for item in map(copy.get, [("a",)], ["plain"])] == [store.get(("a",), "plain").dict()]
    assert copy.get(("a",), "odd") is None and "lacks a/odd" in copy.warnings[0]


def test_without_a_database_the_folders_threads_are_found(cli, project, monkeypatch):
    opened = []
    monkeypatch.setattr("explorer.cli.screen._run", lambda location, _: opened.append(location))
    monkeypatch.chdir(project)
    sqlite3.connect("other.db").execute("CREATE TABLE orders (id)").connection.close()
    cli(), cli("--read-only")
    assert opened == [".langgraph_api"] * 2
    (project / "data").mkdir()
    with SqliteDatabase(project / "data/app.sqlite") as database:
        run(worker(database.saver))
    assert explorer.find() == [".langgraph_api", "data/app.sqlite"]
    assert "Name one: .langgraph_api, data/app.sqlite." in cli.refusal()
    assert "Name a checkpoint file in it: data/app.sqlite." in cli.refusal("threads", "data")
    monkeypatch.setattr("explorer.cli.finding._has_terminal", lambda: True)
    assert "2  data/app.sqlite" in cli(input="2\n").stdout and opened[-1] == "data/app.sqlite"


def test_a_folder_without_threads_says_what_to_do(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert "forge-explorer demo" in cli.refusal()
    (tmp_path / "langgraph.json").write_text("{}")
    assert "Run a thread with `langgraph dev`" in cli.refusal("threads", ".")
    (tmp_path / ".langgraph_api").mkdir()
    assert "has not saved any checkpoint files yet" in cli("threads", ".").stderr
    (tmp_path / ".langgraph_api/.langgraphjs_ops.json").write_text("{}")
    assert "LangGraph.js" in cli.refusal("threads", ".")


def test_size_counts_every_stored_byte(cli, project, folder):
    size = cli.json("size", project)
    typed = [*files.BLOBS.read(folder).values(), *(write.value for write in files.WRITES.read(folder).values())]
    typed += [part for saved in files.CHECKPOINTS.read(folder).values() for part in saved[:2]]
    assert size["bytes"] == sum(len(data) for _, data in typed) < size["disk_bytes"]
    assert {"item", "messages"} <= {key["key"] for key in size["keys"]} and len(size["threads"]) == 4


def test_a_watch_follows_the_manifest_of_the_folders_project(project, folder, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with FileWatch(str(folder)) as watch:
        watch.begin()
        (project / ".env").write_text("MODEL=other")
        assert watch.saved() == [project / ".env"]


@pytest.mark.parametrize(
    ("ending", "status"), [("error", "failed"), ("success", "interrupted"), ("running", "unknown")]
)
def test_the_last_run_tells_whether_an_error_or_a_question_came_last(cli, tmp_path, ending, status):
    saver, first = FolderSaver(tmp_path), fails(1)
    graph = parallel(saver, a=lambda state: first(state) and interrupt("?"))
    attempt(graph, {"log": []})
    attempt(graph, None)
    last = {"run_id": "r", "thread_id": "t", "status": ending, "updated_at": datetime(2026, 1, 1, tzinfo=UTC)}
    save(saver.folder / files.RUNS.name, {"runs": [last]})
    assert [thread["status"] for thread in cli.json("threads", tmp_path)] == [status]
