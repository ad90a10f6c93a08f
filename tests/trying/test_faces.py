"""The command and the screen."""

import json

import pytest

from explorer.cli.remedies import OPTIONS
from explorer.display.actions import event_text
from explorer.display.tracebacks import from_users_code, traceback_nodes
from explorer.runner.events import TaskFailed
from tests.support.screen import Miss, See, drive, explorer_on


def command(cli, app, *arguments):
    return cli("try", app.database.location, *arguments, "--graph", app.graph)


def test_the_json_and_the_exit_status(cli, app):
    step = app.record("agent").step("model", 1)
    result = command(cli, app, "t", step.checkpoint_id, "--config", "says=Sent", "--yes", "--json")
    [found] = json.loads(result.stdout)
    wanted = {"thread_id": "t", "checkpoint_id": step.checkpoint_id, "task_id": step.tasks[0].id, "name": "model"}
    wanted |= {"verdict": "changed", "error": None, "traceback": None, "next": []}
    assert (result.exit_code, {key: found[key] for key in wanted}) == (0, wanted)
    change = {
        "path": "messages[0].content",
        "kind": "changed",
        "before": "Done: sent to hi",
        "after": "Sent: sent to hi",
    }
    [call] = found["model_calls"]
    assert (found["differences"], call["system"], call["input_tokens"]) == ([change], "Be brief.", 11)
    assert (len(call["messages"]), len(call["tools"]), call["reply"]["content"]) == (4, 1, "Sent: sent to hi")


def test_a_failure_prints_its_traceback(cli, app):
    result = command(cli, app.record("numbers", {"n": 8}, by=0), "t", "--yes")
    assert result.exit_code == 1 and "Traceback" in result.stdout and "1 failed" in result.stdout


def test_the_prompt_is_printed(cli, app):
    step = app.record("agent").step("model")
    printed = command(cli, app, "t", step.checkpoint_id, "--model", "none", "--yes").stdout
    assert "Be brief." in printed and "prompt of today's code" in printed
    assert "Sends a mail." in command(cli, app, "t", step.checkpoint_id, "--prompt", "--yes").stdout


def test_nothing_runs_unasked(cli, app):
    app.record("numbers", {"n": 8}, by=0)
    assert "side effects are real, each of the 3 times" in command(cli, app, "t", "--repeat", 3, "--dry-run").stdout
    assert (command(cli, app, "t").exit_code, app.effects()) == (2, [])


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ("", "either a thread"),
        ("t --all --node divide", "either a thread"),
        ("--all", "needs --node"),
        ("t --node divide", "--node goes only with --all"),
        ("--all --node divide --task x", "--task goes only with one thread"),
        ("--all --node gone", "These have: big, divide"),
        ("t --steps 0", "--steps"),
        ("t --tools none", "--tools"),
        ("t --set n", "PATH=JSON"),
        ("t --task gone", "Nothing is due"),
    ],
)
def test_refusals(cli, app, arguments, said):
    app.record("numbers", {"n": 8})
    assert said in cli.refusal("try", app.database.location, *arguments.split(), "--graph", app.graph, "--yes")


def record_many(app):
    for thread, n, by in (("same", 8, 2), ("changed", 8, 4), ("fixed", 8, 0)):
        app.record("numbers", {"n": n}, thread=thread, by=by)
    return app


def test_a_node_over_its_recorded_calls(cli, app):
    arguments = "--all", "--node", "divide", "--config", "by=2", "--jobs", 2
    found = json.loads(command(cli, record_many(app), *arguments, "--yes", "--json").stdout)
    assert [(each["thread_id"], each["verdict"]) for each in found] == [(n, n) for n in ("fixed", "changed", "same")]
    assert app.effects() == ["divide"] * 3
    printed = command(cli, app, *arguments, "--yes", "--limit", 2)
    assert "divide, 2 times, in 2 threads" in printed.stderr and "1 changed, 1 fixed" in printed.stdout


def test_twenty_calls_unless_told(app):
    for number in range(7):
        app.record("fan_out", {"n": 0}, thread=f"t{number}")
    with app.db.try_all("square", graph=app.graph) as plan:
        assert (len(plan.rehearsal.calls), plan.rehearsal.has_more, app.effects()) == (20, True, [])


def screen(app, thread="t", **config):
    return explorer_on(app.database.location, thread=thread, graph=app.graph, config=config)


def test_the_screen_shows_the_record_the_prompt_and_keeps_a_fork(app):
    app.record("agent")
    script = ["T", See("side effects are real"), "enter", See("1 changed")]
    script += [See("Done: sent to hi"), See("Sent: sent to hi"), "p", See("Be brief."), "f", See("store it"), "enter"]
    drive(screen(app, says="Sent"), *script, See("Stored"))
    assert (app.db.thread("t").head.values["messages"][-1]["content"], app.effects()) == ("Sent: sent to hi", ["model"])


def test_the_rehearsals_keys_change_the_try(app):
    app.record("agent")
    script = ["j T", See("try it"), "b", See("Will run   tools"), "t", See("without a stored result"), "s"]
    drive(screen(app), *script, See("2 steps"), "enter", See("2 same"), "T", Miss("Importing"), See("2 same"))
    assert app.effects() == ["model", "model"]


def test_the_prompt_is_read_and_then_the_model_is_called(app):
    app.record("agent")
    script = ["T", See("try it"), "m", See("without a stored reply"), "m", See("shows its request"), "enter"]
    script += [See("Be brief."), See("m modes"), Miss("f keep"), "m", See("try it"), "m", See("paid for")]
    drive(screen(app), *script, "enter", See("1 same"), See("f keep"))
    assert app.effects() == ["model"]


def test_a_traceback_shows_the_users_frames_and_folds_the_rest(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def frames(file, count):
        return f'  File "{file}", line 1, in f\n    call()\n    ^^^^^^\n' * count

    text = "Traceback (most recent call last):\n" + frames("/app/.venv/lib/python3.12/site-packages/a.py", 200)
    text += frames(tmp_path / "shop.py", 1) + frames("/usr/lib/python3.12/json/decoder.py", 1) + "KeyError: 'Tea'\n"
    nodes = traceback_nodes(text, 80)
    own = ['  File "shop.py", line 1, in f', "    call()", "    ^^^^^^"]
    shown = ["200 frames in libraries", *own, "1 frame in libraries", "KeyError: 'Tea'"]
    assert [node.label.plain for node in nodes[1:]] == shown
    assert "decoder.py" in nodes[-2].children(80)[0].label.plain
    printed = from_users_code(text).splitlines()
    assert (printed[1], len(printed), printed[-1]) == ("  … 200 frames in libraries", 9, "KeyError: 'Tea'")
    failed = TaskFailed(task_id="1", name="tools", seconds=0, error="KeyError: 'Tea'", traceback=text)
    assert event_text(failed, OPTIONS).plain.splitlines()[1:] == printed  # a resume prints the same
    library = "/app/.venv/lib/python3.12/site-packages/"
    deep = frames(tmp_path / "shop.py", 1) + frames(library + "openai.py", 14) + frames(library + "pydantic.py", 1)
    printed = from_users_code(deep + "ValueError: no").splitlines()
    assert (printed[3], len(printed), printed[-1]) == ("  … 14 frames in libraries", 8, "ValueError: no")
    assert "pydantic.py" in printed[4]


@pytest.mark.parametrize(
    ("trouble", "script"),
    [
        ("hang", [See("hanging"), "x", See("Cancelled")]),
        ("hang", [See("hanging")]),
        ("crash", [See("ended with status 7")]),
        ("flood", [See("1 fixed"), "L", See("␛[2J[/bold] line 4999")]),
    ],
)
def test_a_node_cannot_hurt_the_screen(app, trouble, script):
    app.record("numbers", {"n": 8}, by=0)
    drive(screen(app, trouble=trouble, by=2), "T", See("try it"), "enter", *script, "escape", Miss("Try t at"))


def test_the_table_of_a_nodes_calls_opens_into_each_diff(app):
    script = ["T", See("all its calls"), "a", See("3 recorded calls"), "enter", See("1 same, 1 changed, 1 fixed")]
    script += [See("It had failed"), "J", See("2 → 4"), "o", Miss("recorded calls")]
    explorer = screen(record_many(app), "fixed", by=2)
    drive(explorer, *script)
    assert explorer.browser.timeline.requested.thread_id == "changed"
