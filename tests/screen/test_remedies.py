"""Every face words every remedy, in terms that its users can follow."""

import re

import click
import pytest
from langgraph.checkpoint.memory import InMemorySaver

import explorer
from explorer.cli import main
from explorer.cli.remedies import OPTIONS
from explorer.errors import Advice, Remedy
from explorer.tui.app import Explorer
from explorer.tui.options import ScreenOptions
from explorer.tui.remedies import ON_SCREEN
from tests.support import zoo_graphs
from tests.support.databases import config
from tests.support.screen import Miss, See, drive, explorer_on


@pytest.mark.parametrize("wording", [OPTIONS, ON_SCREEN], ids=["commands", "screen"])
def test_every_remedy_is_worded(wording):
    assert set(wording) == set(Remedy)
    for remedy in Remedy:
        assert ("‹it›" in Advice("", remedy, "‹it›").worded(wording)) == ("{subject" in remedy.value), remedy


def test_the_screen_names_only_options_that_it_can_be_reopened_with():
    options = {name for option in main.get_command(click.Context(main), "open").params for name in option.opts}
    for text in ON_SCREEN.values():
        for option in re.findall(r"--[a-z-]+", text):
            assert option in options
            assert f"eopen with {option}" in text


@pytest.mark.usefixtures("recorded")
def test_a_skipped_thread_names_the_key_that_includes_it():
    assert "--failed" not in drive(explorer_on("demo.db"), "R", See("f includes such threads."))


def test_a_store_that_cannot_be_measured_offers_no_size_and_leaves_no_dialog():
    zoo_graphs.linear(saver := InMemorySaver()).invoke({"topic": "demo", "log": []}, config())
    with explorer.open(saver) as database:
        app = Explorer(database, database.watch(), ScreenOptions(None))
        drive(app, See("F find"), Miss("z size"), "z", See("That did not work"), "escape", Miss("Weighing"))
