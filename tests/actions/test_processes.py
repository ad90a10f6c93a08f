"""Streams, cancelling, locks and kills."""

import itertools
import os
import pty
import random
import signal
import subprocess
import sys
import threading

import psutil
import pydantic
import pytest

from explorer.errors import Refusal
from explorer.runner import events
from explorer.runner.actions import Edit, Fork, Replay, Reply, Restore, Resume
from explorer.runner.process import Workers
from explorer.worker.errors import describe
from tests.actions import graphs

EXPLORER = [sys.executable, "-c", "from explorer.cli import main; main()"]


def until_held(run):
    """The worker and the process that its node started, once that node waits."""
    printed = next(event for event in run if isinstance(event, events.Printed))
    return [psutil.Process(int(pid)) for pid in printed.text.split()]


def assert_gone(processes):
    def runs(process):
        try:
            return process.status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    for _ in range(500):
        if not any(map(runs, processes)):
            return
        threading.Event().wait(0.02)
    pytest.fail("a process was left behind")


def test_output_tokens_and_tracebacks_are_streamed(local_app):
    with local_app.start(graphs.talkative, {"messages": []}, fail=True).session(Resume("t")) as session:
        session.rehearse()
        seen = list(session.run())
    tasks = [(type(e), e.name) for e in seen if isinstance(e, events.TaskStarted | events.TaskFinished)]
    assert tasks == [(events.TaskStarted, "speak"), (events.TaskFinished, "speak"), (events.TaskStarted, "crash")]
    assert [e.text for e in seen if isinstance(e, events.Token)] == ["one two three", "four", " ", "five"]
    assert {"about to \x1b[31mask[/]\n", "from a child\n"} <= {e.text for e in seen if isinstance(e, events.Printed)}
    [failure] = [e for e in seen if isinstance(e, events.TaskFailed)]
    assert 'raise KeyError("no such customer")' in failure.traceback
    assert "pregel" not in failure.traceback
    assert (seen[-1].status, seen[-1].error) == ("failed", "KeyError: 'no such customer'")


def test_printed_text_stays_text(local_app):
    local_app.start(graphs.talkative, {"messages": []}, fail=True).do("resume", status=1)
    assert "about to ␛[31mask[/]" in local_app.stderr


def test_cancel_stops_at_the_next_checkpoint_and_no_second_explorer_gets_in(app, tmp_path):
    app.start(graphs.held, {"topic": str(tmp_path / "go")}, fail=True)
    with app.session(Resume("t")) as session:
        session.rehearse()
        run = session.run()
        until_held(run)
        assert "Another explorer" in app.refused("resume")
        assert "Another explorer" in app.refused("fork")
        session.cancel()
        threading.Timer(0.2, (tmp_path / "go").touch).start()
        *_, outcome = run
    assert (outcome.status, outcome.reason, app.ran()) == ("paused", "cancelled", ["hold"])
    app.do("resume")
    assert app.ran() == ["after"]


@pytest.mark.parametrize("how", ["cancel twice", "close"])
def test_killing_leaves_no_process(local_app, tmp_path, how):
    app = local_app.start(graphs.held, {"topic": str(tmp_path / "go")}, fail=True)
    with app.session(Resume("t")) as session:
        session.rehearse()
        run = session.run()
        processes = until_held(run)
        for stop in [session.close] if how == "close" else [session.cancel] * 2:
            stop()
        assert [*run][-1].status == "killed"
    assert_gone(processes)
    assert app.state().next == ("hold",)


def test_a_cancelled_rehearsal_says_so(local_app):
    workers = Workers()
    with local_app.start(graphs.line, fail=True).session(Resume("t"), workers) as session:
        session.cancel()
        with pytest.raises(Refusal, match="Cancelled"):
            session.rehearse()


@pytest.mark.parametrize("ending", [signal.SIGHUP, signal.SIGKILL])
def test_the_run_ends_with_the_explorer(local_app, tmp_path, ending):
    app = local_app.start(graphs.held, {"topic": str(tmp_path / "go")}, fail=True)
    with subprocess.Popen([*EXPLORER, *app.arguments("resume", "--yes")], stderr=subprocess.PIPE, text=True) as command:
        pids = next(line.split() for line in command.stderr if line[0].isdigit())
        processes = [psutil.Process(int(pid)) for pid in pids]
        assert app.location not in " ".join(processes[0].cmdline())
        command.send_signal(ending)
    if ending == signal.SIGKILL:  # nobody is left to find what has moved out of the worker's group
        processes.pop().kill()
    assert_gone(processes)


def test_ctrl_c_stops_at_the_next_checkpoint(local_app):
    app = local_app.start(graphs.endless, fail=True)
    arguments = app.arguments("resume", "--yes", "--max-steps", "9000")
    with subprocess.Popen(
        [*EXPLORER, *arguments], stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as command:
        next(line for line in command.stderr if "✓ spin" in line)
        command.send_signal(signal.SIGINT)
        assert command.communicate()[0] == "Cancelled. Next: spin.\n"
    assert [task.error for task in app.state().tasks] == [None]


def test_a_terminal_is_asked_and_can_stop_before_what_already_ran(local_app):
    app = local_app.start(graphs.line)
    ours, theirs = pty.openpty()
    os.write(ours, b"s\n")
    asked = subprocess.run([*EXPLORER, *app.arguments("replay", app.before("a"))], stdin=theirs, capture_output=True)
    os.close(ours)
    os.close(theirs)
    assert b"Go on? (s stops before b, c)" in asked.stderr
    assert (asked.returncode, app.values()["log"], app.state().next) == (0, ["a"], ("b",))


ACTIONS = {
    "resume": lambda app: Resume("t"),
    "result": lambda app: Resume("t", results=(Reply({"log": ["bad.py"]}, "edit"),)),
    "replay": lambda app: Replay("t", app.before("plan")),
    "fork": lambda app: Fork("t", edits=(Edit("set", "topic", "y"),), run=True),
    "new thread": lambda app: Fork("t", new_thread="copy", run=True),
    "restore": lambda app: Restore("t", app.before("plan")),
}


def run_and_kill(session, events_first, delay):
    """Kills the worker `delay` seconds after that many events, or after the last one."""
    killer = threading.Timer(delay, session._worker.kill)
    run = session.run()
    list(itertools.islice(run, events_first))
    killer.start()
    list(run)
    killer.join()


@pytest.mark.parametrize("seed", range(int(os.environ.get("FORGE_EXPLORER_KILLS", "3"))))
@pytest.mark.parametrize("name", ACTIONS)
def test_a_thread_loads_and_resumes_after_a_kill(app, name, seed):
    """The seeds take turns at the action's own write, the first tasks and the last. FORGE_EXPLORER_KILLS sets more."""
    dice = random.Random(f"{name} {seed}")
    events_first, longest = [(0, 0.02), (dice.randint(1, 3), 0.002), (dice.randint(4, 7), 0.002)][seed % 3]
    app.start(graphs.planned, fail=True)
    before = app.rows()
    with app.session(ACTIONS[name](app)) as session:
        session.rehearse()
        run_and_kill(session, events_first, dice.uniform(0, longest))

    after = app.rows()
    assert [row[:3] for row in after[-len(before) :]] == [row[:3] for row in before], "an old checkpoint changed"
    if name == "new thread":
        assert after == before
    threads = ["t", "copy"] if app.rows("copy") else ["t"]
    has_written = (after, threads) != (before, ["t"])
    assert has_written or events_first < 4, "it reported progress that it had not stored"
    topic = "y" if name == "fork" and has_written else "x"
    for thread in threads:
        due = [task.name for task in app.state(thread).tasks]
        assert app.cli.json("history", app.location, thread)[0]["next"] == due
        if due:
            app.invoke(None, thread=thread)
        files = ["a.py", "b.py", "bad.py"]
        assert app.values(thread) == {"topic": topic, "files": files, "log": [*files, "merge"]}


def test_an_interpreter_that_prints_json_as_it_starts(local_app, tmp_path):
    python = tmp_path / "python"
    banner = """echo '{"level": "info"}'; echo '{"kind": "refused"}'; printf '[1]'"""
    python.write_text(f'#!/bin/sh\n{banner}\nexec {sys.executable} "$@"\n')
    python.chmod(0o755)
    assert local_app.start(graphs.line, fail=True).do("resume", "--python", python)["status"] == "done"


class ApiError(Exception):
    def errors(self):
        return ["no such customer"]


class Unprintable(Exception):
    def __str__(self):
        return self.missing


def test_an_error_keeps_its_own_name():
    assert describe(ApiError("declined")) == "ApiError: declined"
    assert describe(Unprintable("declined")) == "Unprintable: ('declined',)"
    with pytest.raises(pydantic.ValidationError) as rejected:
        pydantic.TypeAdapter(dict[str, int]).validate_python({"age": "a secret"})
    assert describe(rejected.value).startswith("age: Input should be a valid integer")
