"""What a run does with edits that are not the scripted model's, with and without a tool to confine the tests."""

import json
import shutil
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

from forge import sample
from forge.cli import main
from forge.demo.threads import DONE, REPAIRED, start
from forge.errors import ConfinementError
from forge.run import get_state, resume, thread_name
from forge.sandbox import run_tests
from tests.forge.support import bound_socket, edit

THREAD = thread_name(DONE)


@pytest.fixture
def real_model(monkeypatch):
    monkeypatch.setattr(sample, "is_scripted", lambda _: False)


@pytest.fixture(params=["is not installed", "No permissions to create new namespace"])
def obstacle(request, tmp_path, monkeypatch):
    """A PATH with no bubblewrap, or with one that fails as it does in most containers."""
    if sys.platform != "linux":
        pytest.skip("It stands in for bubblewrap.")
    tools = tmp_path / "tools"
    tools.mkdir()
    if "namespace" in request.param:
        (tools / "bwrap").write_text(f"#!/bin/sh\necho 'bwrap: {request.param}' >&2; exit 1\n")
        (tools / "bwrap").chmod(0o755)
    monkeypatch.setenv("PATH", str(tools))
    return request.param


@pytest.fixture
def mark(tmp_path):
    """Only tests that are not confined can make this file."""
    return tmp_path / "mark"


def test_the_scripted_model_needs_no_tool_and_no_approval(saver, obstacle):
    state = start(REPAIRED, saver)
    assert state["status"] == "passed" and not {"allow_network", "allow_read"} & state.keys()


def test_run_tests_runs_no_edit_unconfined(obstacle):
    assert run_tests(sample.NAME).passed
    with pytest.raises(ConfinementError, match=obstacle):
        run_tests(sample.NAME, edits=[edit("new.py", "", "x = 1")])


@pytest.mark.parametrize(("answer", "status"), [(True, "passed"), (False, "rejected")])
def test_it_asks_first(saver, real_model, obstacle, mark, answer, status):
    start(DONE, saver, test_command=f": > {mark}")
    resume(THREAD, saver)
    (question,) = get_state(THREAD, saver).interrupts
    assert obstacle in question.value["question"] and "+++ b/tally/money.py" in question.value["patch"]
    assert not mark.exists()
    assert (resume(THREAD, saver, approved=answer)["status"], mark.exists()) == (status, answer)
    assert get_state(THREAD, saver).next == ()


def test_each_repair_is_asked_about_again(saver, real_model, obstacle):
    start(REPAIRED, saver)
    assert resume(thread_name(REPAIRED), saver, approved=True)["attempts"] == 1
    assert "sign =" in get_state(thread_name(REPAIRED), saver).interrupts[0].value["patch"]
    assert resume(thread_name(REPAIRED), saver, approved=True)["status"] == "passed"


@pytest.mark.parametrize(("answer", "status"), [(None, "passed"), (True, "passed"), (False, "rejected")])
def test_once_the_tool_is_there_it_confines_and_a_no_still_holds(
    saver, bubblewrap, real_model, monkeypatch, mark, answer, status
):
    with monkeypatch.context() as patch:
        patch.setenv("PATH", str(mark.parent))
        start(DONE, saver, test_command=f"touch {mark}; true")
    assert get_state(THREAD, saver).interrupts
    assert (resume(THREAD, saver, approved=answer)["status"], mark.exists()) == (status, False)


def test_the_command_says_why_it_waits(real_model, obstacle, tmp_path):
    options = ["--repo", sample.NAME, "--model", "scripted", "--db", str(tmp_path / "f.db")]
    result = CliRunner().invoke(main, ["run", sample.issues()[DONE].text, *options])
    assert result.exit_code == 3 and obstacle in result.stderr and "your network?" in result.stderr


def test_the_commands_options_reach_the_tests(bubblewrap, real_model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "data").touch()
    with bound_socket() as listener:
        listener.listen()
        code = f"import socket; open('{tmp_path}/data'); socket.create_connection({listener.getsockname()})"
        run = ["run", sample.issues()[DONE].text, "--repo", sample.NAME, "--model", "scripted", "--attempts", "1"]
        run += ["--test-command", f'python3 -c "{code}"']
        network, read = ["--allow-network"], ["--allow-read", "data"]
        statuses = [CliRunner().invoke(main, run + more).exit_code for more in (network, read, network + read)]
    assert statuses == [1, 1, 0]


def test_the_explorer_asks_too_when_a_fork_brings_other_code(cli, obstacle, tmp_path, mark):
    """The thread's model is the scripted one, and the first release stored it."""
    db = shutil.copy(Path(__file__).parents[1] / "data/demo.db", tmp_path)
    step = next(step for step in cli.json("history", db, THREAD) if step["next"] == ["tester"])
    code = json.dumps(f"\nopen({str(mark)!r}, 'w').close()\n")
    cli("fork", db, THREAD, step["checkpoint_id"], "--set", f"edits[1].replacements[0].new={code}", "--yes")
    cli("resume", db, THREAD, "--yes")
    assert obstacle in cli("show", db, THREAD, "--json").stdout and not mark.exists()
    cli("resume", db, THREAD, "--answer", "true", "--yes")
    assert mark.exists()
