"""One fork for many threads."""

import signal
import subprocess
import sys
from datetime import timedelta

import pytest
from langgraph.types import Command

import explorer
from tests.actions import deployed, graphs
from tests.support.screen import See, Type, drive, explorer_on

RENAME = "--rename-node", "review=approve"


def fork_all(app, *options):
    return app.do("fork", *options, thread="--all")


def reasons(document):
    return {skip["thread_id"]: skip["reason"] for skip in document["skipped"]}


def test_waiting_threads_are_carried_over_and_others_left_alone(app):
    for thread in ("t", "u", "done"):
        app.start(deployed.reviewed, thread=thread)
    app.invoke(Command(resume="yes"), thread="done")
    app.start(graphs.line, thread="foreign").start(deployed.approved, thread="new")
    untouched = [app.rows(thread) for thread in ("done", "foreign", "new")]
    shown = app.cli(*app.arguments("fork", *RENAME, "--dry-run", thread="--all")).stdout
    assert "2 threads  u, t" in shown
    assert shown.count("node review → approve") == 1
    done = fork_all(app, *RENAME)
    assert sorted(result["thread_id"] for result in done["results"]) == ["t", "u"]
    assert reasons(done)["done"] == reasons(done)["new"] == "It needs no change."
    assert "does not fit" in reasons(done)["foreign"]
    assert untouched == [app.rows(thread) for thread in ("done", "foreign", "new")]
    assert app.invoke(Command(resume="ok"), thread="u")["log"][-1] == "send"


def test_no_thread_is_edited_twice_unless_that_is_asked_for(app):
    head = app.start(deployed.reviewed, thread="u").start(deployed.reviewed).head
    fork_all(app, "--append", "log=x")
    app.invoke(Command(resume="yes"), thread="u")  # the mark is no longer at its head
    assert all("already" in reason for reason in reasons(fork_all(app, "--append", "log=x")).values())
    app.do("restore", head)
    assert [result["thread_id"] for result in fork_all(app, "--append", "log=x")["results"]] == ["t"]
    assert [app.values(thread)["log"].count("x") for thread in "tu"] == [1, 1]
    fork_all(app, "--append", "log=x", "--batch", "second")
    assert [app.values(thread)["log"].count("x") for thread in "tu"] == [2, 2]


@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGINT])
def test_it_can_be_killed_and_run_again(app, ending):
    threads = [f"t{n}" for n in range(40)]
    for thread in threads:
        app.start(deployed.reviewed, thread=thread)
    options = *RENAME, "--append", "log=x"
    arguments = app.use(deployed.approved).arguments("fork", *options, "--yes", thread="--all")
    for stored in (1, 5):
        with subprocess.Popen([sys.executable, "-m", "explorer", *arguments], stderr=subprocess.PIPE, text=True) as run:
            next(line for line in run.stderr if line.startswith(f"{stored}/"))
            run.send_signal(ending)
            run.stderr.read()
    assert 0 < len(fork_all(app, *options)["results"]) <= len(threads) - 6
    for thread in threads:
        state = app.state(thread)
        assert (state.values["log"], state.next, len(state.interrupts)) == (["draft", "x"], ("approve",), 1)


def test_a_run_of_all_passes_no_breakpoint(local_app):
    app = local_app.start(deployed.noted).use(deployed.unnoted)
    assert "breakpoint" in reasons(fork_all(app, "--remove", "note", "--run"))["t"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--all"], "Say what to change"),
        (["--all", "--rename-node", "review=aprove"], "no node 'aprove'"),
        (["--all", *RENAME, "--new-thread", "u"], "only with one thread"),
        (["t", *RENAME, "--status", "failed"], "only with --all"),
    ],
)
def test_mistakes(local_app, arguments, cause):
    app = local_app.start(deployed.reviewed).use(deployed.approved)
    assert cause in app.cli.refusal(*app.arguments("fork", *arguments[1:], "--yes", thread=arguments[0]))


def test_the_library(local_app):
    app = local_app.start(deployed.untenanted, thread="u").start(deployed.untenanted).use(deployed.tenanted)
    with explorer.open(app.location) as db:
        [outcome] = db.fork_all(ids=["t"], set={"tenant": "acme"}, graph=app.spec).run()
    assert (outcome.thread_id, outcome.status, app.values()["tenant"]) == ("t", "stored", "acme")


def test_the_screen(local_app):
    app = local_app
    for thread in ("other", "mine-1", "mine-2", "mine-3"):
        app.start(deployed.reviewed, thread=thread)
    app.use(deployed.approved)
    confirm = See("nothing has been written yet"), "enter"
    script = [See("mine-3"), "p", See("Press U"), "escape", "U", See("review=approve"), "enter"]
    script += [See("node review → approve"), *confirm, See("approve asks")]
    drive(explorer_on(app.location, graph=app.spec, idle=timedelta()), *script)
    assert app.state("mine-3").next == ("approve",)
    script = ["/", Type("mine"), "enter j", See("mine-2"), "U", See("review=approve"), "shift+tab space ctrl+s"]
    drive(
        explorer_on(app.location, graph=app.spec, idle=timedelta()),
        *script,
        See("Fork 2 threads"),
        *confirm,
        See("mine-1  Stored"),
    )
    assert [app.state(thread).next for thread in ("mine-1", "mine-2", "other")] == [("approve",), ("approve",), ()]
