import shutil
import subprocess
import sys
from contextlib import closing

import pytest

from forge import checkpoint, sample
from forge.demo.threads import DONE, FAILED, FORKED, GAVE_UP, KILLED, REPAIRED, WAITING, fork_with_first_file
from forge.graph import build_graph
from forge.run import get_state, resume, thread_config, thread_name
from tests.forge.support import Ran

DEMO = [sys.executable, "-m", "forge.demo"]


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    path = tmp_path_factory.mktemp("demo") / "demo.db"
    return path, subprocess.run([*DEMO, path], capture_output=True, text=True, check=True)


@pytest.fixture
def saver(demo, tmp_path):
    saver = checkpoint.sqlite(shutil.copy(demo[0], tmp_path))
    with closing(saver.conn):
        yield saver


def branch_ends(number, saver):
    history = list(build_graph(saver).get_state_history(thread_config(thread_name(number))))
    return [snapshot.values["status"] for snapshot in history if not snapshot.next]


def test_the_demo_prints_a_line_for_each_thread_and_leaves_one_file(demo):
    path, run = demo
    assert [line.split()[0] for line in run.stdout.splitlines()] == [thread_name(n) for n in sample.issues()]
    assert (run.stderr, list(path.parent.iterdir())) == ("", [path])


def test_the_file_holds_no_path_of_this_machine(demo):
    stored = demo[0].read_bytes()
    for path in (str(sample.ROOT), f"{sys.prefix}/", f"{sys.base_prefix}/", str(demo[0].parent), 'File "/'):
        assert path.encode() not in stored


def test_every_checkpoint_names_the_agent_and_the_model(saver):
    resume(thread_name(KILLED), saver)
    marks = {(stored.metadata["agent"], stored.metadata["model"]) for stored in saver.list(None)}
    assert marks == {("forge", "scripted")}


def test_the_finished_threads(saver):
    ends = [branch_ends(number, saver) for number in (DONE, REPAIRED, GAVE_UP, FORKED)]
    assert ends == [["passed"], ["passed"], ["gave_up"], ["passed", "gave_up"]]


def test_a_kill_in_the_fan_out_duplicates_no_edit(saver):
    thread = thread_name(KILLED)
    newest, *_ = saver.list(None)
    assert newest.config["configurable"]["thread_id"] == thread
    tasks = get_state(thread, saver).tasks
    assert [(bool(task.result), task.error) for task in tasks] == [(True, None), (False, None), (True, None)]

    ran = Ran()
    state = resume(thread, saver, on_update=ran)
    assert (ran, state["status"]) == (["editor", "apply", "tester"], "passed")
    assert [edit.path for edit in state["edits"]] == state["plan"].files


def test_the_failed_editor_succeeds_on_resume(saver):
    failed, finished = get_state(thread_name(FAILED), saver).tasks
    assert "the model went away" in failed.error and finished.result
    assert resume(thread_name(FAILED), saver)["status"] == "passed"


def test_the_waiting_thread_passes_once_approved(saver):
    assert resume(thread_name(WAITING), saver, approved=True)["status"] == "passed"


def test_a_corrected_plan_passes_on_a_new_branch(saver):
    state = fork_with_first_file(GAVE_UP, saver, "tally/report.py")
    assert [edit.path for edit in state["edits"]] == ["tally/report.py", "tests/test_report.py"]
    assert branch_ends(GAVE_UP, saver) == ["passed", "gave_up"]


def test_an_existing_file_is_refused(tmp_path):
    (tmp_path / "mine.db").write_text("mine")
    run = subprocess.run([*DEMO, tmp_path / "mine.db"], capture_output=True, text=True)
    assert (run.returncode, (tmp_path / "mine.db").read_text()) == (2, "mine")
    assert "already exists" in run.stderr


def test_a_stopped_demo_leaves_nothing(tmp_path):
    with subprocess.Popen([*DEMO, tmp_path / "demo.db"], stdout=subprocess.PIPE) as run:
        run.stdout.readline()
        run.terminate()
        assert run.wait() != 0
    assert list(tmp_path.iterdir()) == []
