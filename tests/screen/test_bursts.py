"""Keys that arrive all at once, as with key repeat or a slow link."""

import os
import random

import pytest
from textual.events import Key

from explorer.api import housekeeping
from explorer.errors import Refusal
from explorer.tui.features.help.dialog import HelpDialog
from tests.support import zoo_graphs as zoo
from tests.support.databases import config
from tests.support.screen import See, drive, explorer_on

pytestmark = pytest.mark.usefixtures("recorded")

OPENERS = ["ctrl+p", "?", "z", "E", "P", "F", ":", "n", "f", "j j a", "d", "enter /", "enter 2 tab b"]
KEYS = ["enter", "enter", "escape", "escape", "down", "up", "pagedown", "pageup", "tab", "ctrl+p", "ctrl+t", "f", "1"]


def burst(keys):
    """Unlike the pilot, it does not wait for one key's effects before the next."""

    def send(app):
        for key in keys.split():
            app.post_message(Key(key, key if len(key) == 1 else None))

    return send


def still_running(app):
    assert app.is_running and app.screen_stack[0] is app.browser


@pytest.mark.parametrize(
    "script",
    [
        ["ctrl+p", See("Back (escape)"), burst("enter enter enter")],
        ["ctrl+p", See("Back (escape)"), burst("escape escape escape")],
        ["ctrl+p", See("Back (escape)"), burst("enter escape enter")],
        [burst("ctrl+p down f pagedown")],
        ["ctrl+p t h e m e", See("Change the theme"), "enter", See("dracula"), burst("enter enter enter")],
    ],
)
def test_the_palette_stands_a_burst(script):
    drive(explorer_on("demo.db"), *script, "escape ?", See("Go to the first or last line"))


def test_a_command_runs_once_however_often_enter_came():
    def one_dialog(app):
        assert sum(isinstance(screen, HelpDialog) for screen in app.screen_stack) == 1

    script = ["ctrl+p h e l p", See("List the keys"), burst("enter enter enter"), See("first or last line")]
    drive(explorer_on("demo.db"), *script, "j", one_dialog)


def test_a_dialog_that_ends_under_the_palette_still_ends(monkeypatch):
    app = explorer_on("demo.db")

    def refuse_under_the_palette(*_, **__):
        app.call_from_thread(app.action_command_palette)
        raise Refusal("No plan today.")

    monkeypatch.setattr(housekeeping, "plan_prune", refuse_under_the_palette)
    drive(app, "P enter", See("Search for commands"), "escape", See("No plan today."))


@pytest.mark.parametrize("seed", range(int(os.environ.get("RANDOM_BURSTS", "1"))))
@pytest.mark.parametrize("opener", OPENERS)
def test_no_burst_ends_the_screen(opener, seed, tmp_path):
    choose = random.Random(f"{opener} {seed}").choices
    first, second = (" ".join(choose(KEYS, k=6)) for _ in range(2))
    # With no interpreter, a stray Enter can start no run.
    app = explorer_on("demo.db", python=str(tmp_path / "no-python"))
    drive(app, burst(f"{opener} {first}"), "escape escape escape", opener, burst(second), "j", still_running)


@pytest.mark.parametrize("keys", ["y e s enter n o enter", "y e s enter n o ctrl+s", "a y e s enter n o enter"])
def test_typed_keys_reach_the_field_that_they_were_meant_for(sqlite_database, keys):
    graph = zoo.two_approvals(sqlite_database.saver)
    graph.invoke({"topic": "demo", "log": []}, config())
    app = explorer_on(sqlite_database.location, graph=f"{zoo.__file__}:two_approvals")
    opening = [] if keys.startswith("a") else ["a", See("Answer to")]
    drive(app, *opening, burst(keys), See("nothing has been written yet"), "enter", See("Done after"))
    assert sorted(entry.partition("=")[2] for entry in graph.get_state(config()).values["log"]) == ["'no'", "'yes'"]


def test_a_filter_typed_at_once_is_not_taken_for_commands():
    drive(explorer_on("demo.db"), burst("slash a w a y"), See("1 of 7"))
