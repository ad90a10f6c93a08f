"""Every face words every remedy, in terms that its users can follow."""

import re

import click
import pytest

from explorer.cli import main
from explorer.cli.remedies import OPTIONS
from explorer.errors import Advice, Remedy
from explorer.tui.remedies import ON_SCREEN
from tests.support.screen import See, drive, explorer_on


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
