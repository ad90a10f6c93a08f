"""Resuming, answering and forking with keys alone, through real workers."""

import contextlib
import hashlib
import runpy
import shutil
import sys
from datetime import timedelta
from pathlib import Path

import psutil
import pytest
from langgraph.types import Command

from tests.actions import graphs, test_answers, test_run_settings
from tests.support import zoo_graphs as zoo
from tests.support.databases import config
from tests.support.screen import Miss, See, Type, drive, explorer_on

TOPIC = {"topic": "demo", "log": []}
CONFIRM = [See("nothing has been written yet"), "enter"]
IT_HAS_STOPPED = [See("may still be running it"), "enter", See("it has stopped"), "i"]


def started(app):
    return [line[2:] for line in app.browser.inspector.run_log.text.splitlines() if line.startswith("▶")]


def on_zoo(database, factory, **options):
    return explorer_on(database.location, graph=f"{zoo.__file__}:{factory.__name__}", **options)


def digest(path):
    return hashlib.sha256(Path(path).read_bytes()).digest()


@pytest.mark.usefixtures("recorded")
class TestTheDemo:
    def test_the_killed_fan_out_runs_only_its_missing_editor(self, cli):
        app = explorer_on("demo.db")
        drive(app, See("tally/report.py  has not reported"), "r", *CONFIRM, See("Ended with: The tests passed."))
        assert started(app) == ["editor", "apply", "tester"]
        assert len(cli.json("show", "demo.db", "forge-issue-47")["values"]["edits"]) == 3

    def test_a_corrected_plan_passes_on_a_new_branch_and_can_be_undone(self, cli):
        before = cli.json("history", "demo.db", "forge-issue-43")
        script = ["j j j j", See("Giving up"), "enter G k k k f", See("Set plan"), "j j j enter"]
        script += [Type("tally/report.py"), "enter", *CONFIRM, See("Ended with: The tests passed."), See("Done after")]
        drive(explorer_on("demo.db"), *script, Miss("x stop"), "u", *CONFIRM, See("Giving up"), size=(80, 24))
        after = cli.json("history", "demo.db", "forge-issue-43")
        assert [e["checkpoint_id"] for e in after[-len(before) :]] == [e["checkpoint_id"] for e in before]

    def test_a_rejected_edit_keeps_what_was_typed_and_writes_nothing(self):
        before, typed = digest("demo.db"), []
        script = ["G k k k f", See("Set plan"), "j j enter", Type("[1]"), "enter", See("this field holds text")]
        app = explorer_on("demo.db", thread="forge-issue-43")
        drive(app, *script, lambda app: typed.append(app.screen.editor.text), "escape")
        assert (typed, digest("demo.db")) == (["[1]"], before)

    def test_a_thread_is_exported_and_old_ones_are_pruned(self, cli):
        script = ["E enter", See("y export"), "y", See("forge-issue-47.db"), Miss("x stop")]
        script += [
            "P",
            Type("1h"),
            "enter",
            See("y prune"),
            "enter",
            See("y prune"),
            "y",
            See("Deleted 40 checkpoints"),
        ]
        drive(explorer_on("demo.db"), *script)
        assert [t["status"] for t in cli.json("threads", "forge-issue-47.db")] == ["pending"]
        assert [t["checkpoints"] for t in cli.json("threads", "demo.db", "--status", "done")] == [1, 1, 1, 1]

    def test_resume_all_with_the_failed_ones(self, cli):
        drive(
            explorer_on("demo.db"),
            "R",
            See("include failed"),
            "f",
            See("resume 2"),
            "enter",
            See("x stop"),
            Miss("x stop"),
        )
        assert [t["thread_id"] for t in cli.json("threads", "demo.db") if t["status"] != "done"] == ["forge-issue-45"]


def test_parallel_questions_are_answered_in_one_dialog(database):
    graph = zoo.two_approvals(database.saver)
    graph.invoke(TOPIC, config())
    script = ["r", See("Answer 2 questions"), See("Answer to"), Type("null"), "enter", Type("no way"), "enter"]
    drive(on_zoo(database, zoo.two_approvals), *script, *CONFIRM, See("Done after"))
    assert sorted(entry.partition("=")[2] for entry in graph.get_state(config()).values["log"]) == ["'no way'", "None"]


def test_an_old_question_is_replayed_with_another_answer(sqlite_database):
    graph = zoo.approval(sqlite_database.saver)
    graph.invoke(TOPIC, config())
    graph.invoke(Command(resume="yes"), config())
    script = ["enter j j a", See("Answer to approve"), Type("no"), "enter", *CONFIRM, See("Done after")]
    drive(on_zoo(sqlite_database, zoo.approval), *script)
    assert graph.get_state(config()).values["log"] == ["draft", "approve='no'", "ship"]


def test_the_graph_is_asked_for_and_a_task_is_marked_done(sqlite_database, monkeypatch):
    graph = zoo.linear(sqlite_database.saver)
    with monkeypatch.context() as patch, pytest.raises(RuntimeError):
        patch.setenv("ZOO_FAULT", "raise")
        graph.invoke(TOPIC, config())
    shutil.copyfile(zoo.__file__, "z.py")
    script = ["d", See("would have returned"), Type('{"log": ["by hand"]}'), "enter", See("Which graph")]
    script += [Type("z:router"), "enter", See("✗ z:router:"), Type("z:linear"), "enter", *CONFIRM, See("Done after")]
    app = explorer_on(sqlite_database.location)
    drive(app, *script)
    assert (graph.get_state(config()).values["log"], started(app)) == (["a", "by hand", "c"], ["c"])


def test_step_and_run_until(sqlite_database):
    zoo.barrier(sqlite_database.saver).invoke(TOPIC, config(), interrupt_before=["short"])
    app = on_zoo(sqlite_database, zoo.barrier)
    script = [
        "s",
        *IT_HAS_STOPPED,
        *CONFIRM,
        See("Paused after one step"),
        Miss("x stop"),
        "n",
        Type("meet"),
        "enter",
        *CONFIRM,
    ]
    drive(app, *script, See("Stopped as asked"))
    assert sorted(started(app)) == ["long1", "long2", "short"]


def test_several_edits_one_from_an_external_editor_go_to_a_new_thread(sqlite_database, monkeypatch):
    graph = zoo.linear(sqlite_database.saver)
    graph.invoke(TOPIC, config())
    Path("edit.py").write_text("import sys; open(sys.argv[1], 'w').write('123\\n')")
    monkeypatch.setenv("EDITOR", f"{sys.executable} edit.py")
    app = on_zoo(sqlite_database, zoo.linear, thread="t")
    monkeypatch.setattr(app, "suspend", contextlib.nullcontext)  # a headless app has no terminal to give up
    script = ["2 tab f", See("Set topic"), "ctrl+o shift+tab j space j ctrl+t ctrl+t", See("Remove log[0]")]
    script += ["tab tab tab tab tab", Type("copy"), "enter", *CONFIRM, See("╭─ copy")]
    drive(app, *script)
    assert graph.get_state(config("copy")).values == {"topic": "123", "log": ["b", "c"]}
    assert graph.get_state(config()).values == {"topic": "demo", "log": ["a", "b", "c"]}


@pytest.fixture
def from_tests(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[2]))
    return lambda database, factory: explorer_on(
        database.location, graph=f"{factory.__module__}:{factory.__name__}", idle=timedelta()
    )


def test_the_context_is_asked_for_once_and_a_rejected_one_comes_back(sqlite_database, from_tests):
    graph = test_run_settings.shop(sqlite_database.saver)
    graph.invoke(TOPIC, config(), interrupt_before=["gate"])
    script = [
        "s",
        See('mode: Mode ("live" or "sandbox") = "live"'),
        Type("sand"),
        "ctrl+s",
        See("'live' or 'sandbox'"),
        Type("sandbox"),
    ]
    script += ["ctrl+s", See('mode="sandbox"  as you give it'), *CONFIRM, See("Paused after"), Miss("x stop")]
    drive(from_tests(sqlite_database, test_run_settings.shop), *script, "r", *CONFIRM, See("Done after"))
    assert graph.get_state(config()).values["log"] == [repr(test_run_settings.Shop(test_run_settings.Mode.SANDBOX))]


def test_the_user_chooses_between_the_threads_config_and_the_codes(sqlite_database, from_tests):
    graph = test_run_settings.with_model(sqlite_database.saver, "typo")
    graph.invoke(TOPIC, config(), interrupt_before=["use"])
    script = ["r", See('"typo" in the thread, and "good"'), "enter", See("For model, type t"), "t enter"]
    script += [See('model="typo"'), "c", See("t for the thread's value"), "c enter", See('model="good"'), *CONFIRM]
    drive(from_tests(sqlite_database, test_run_settings.with_model), *script, See("Done after"))
    assert graph.get_state(config()).values["log"] == ["good"]


def test_a_reworded_question_is_answered_with_one_more_key(sqlite_database, from_tests):
    graph = test_answers.never_the_same(sqlite_database.saver)
    graph.invoke(TOPIC, config())
    answer = ["a", See("Answer to"), Type("yes"), "enter", See("even if reworded")]
    script = [*answer, *CONFIRM, See("Your answer was not given"), Miss("x stop")]
    script += [*answer, "w", See("only the same question"), *CONFIRM, See("Done after")]
    drive(from_tests(sqlite_database, test_answers.never_the_same), *script)
    assert graph.get_state(config()).values["log"] == ["yes"]


def test_a_task_whose_router_failed_can_be_marked_done(sqlite_database, from_tests):
    graph = graphs.misrouted(sqlite_database.saver)
    with pytest.raises(KeyError):
        graph.invoke(TOPIC, config())
    script = ["d", See("would have returned"), Type('{"route": "billing"}'), "enter", *CONFIRM, See("Done after")]
    drive(from_tests(sqlite_database, graphs.misrouted), *script)
    assert graph.get_state(config()).values["route"] == "billing"


HANGING = """
import time
from langgraph.graph import START, StateGraph

def hang(state):
    print("[/b] hanging \\x1b[31m", flush=True)
    time.sleep(600)

graph = StateGraph(dict).add_node("hang", hang).add_edge(START, "hang")
"""


@pytest.mark.parametrize("ending", [["x", See("x again kills"), "x", See("Killed.")], ["q", See("Quit?"), "enter"]])
def test_a_hanging_node_can_be_killed_and_leaves_no_process(sqlite_database, ending):
    Path("hanging.py").write_text(HANGING)
    runpy.run_path("hanging.py")["graph"].compile(sqlite_database.saver).invoke({}, config(), interrupt_before=["hang"])
    others, workers = set(psutil.Process().children()), []
    script = ["r", *IT_HAS_STOPPED, *CONFIRM, See("[/b] hanging ␛[31m"), "j 2", See("running hang")]
    script += [lambda _: workers.extend(set(psutil.Process().children()) - others), *ending]
    drive(explorer_on(sqlite_database.location, graph="hanging.py:graph"), *script)
    assert [worker.is_running() for worker in workers] == [False]
