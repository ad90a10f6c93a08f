"""The manual names every key, command and option that the code has, and no others."""

import re
from pathlib import Path

import click
import pytest

from explorer.cli import COMMANDS, main
from explorer.tui import keys
from explorer.tui.tabs import TABS

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def table_rows(page):
    return re.findall(r"^\| `(.+?)` \| (.+) \|$", (ROOT / "docs" / page).read_text("utf-8"), re.MULTILINE)


def test_keys_and_views():
    rows = dict(table_rows("keys.md"))
    views = {number: rows.pop(str(number)).partition(" |")[0] for number in range(1, len(TABS) + 1)}
    assert views == dict(enumerate(TABS, 1))
    assert rows == keys.MOVING | {key.key: key.help for key in keys.KEYS.values()} | keys.EDITING


def test_commands_and_their_options():
    rows = table_rows("commands.md")
    commands = {name: main.get_command(click.Context(main), name) for name in COMMANDS}
    assert {usage.split()[0] for usage, _ in rows if not usage.startswith("-")} == commands.keys()
    documented = {
        (usage.split()[0], name)
        for usage, rest in rows
        if usage.startswith("-")
        for name in rest.split(" |")[0].split(", ")
    }
    options = ((name, option) for name, command in commands.items() for option in command.params)
    assert documented == {(option.opts[0], name) for name, option in options if isinstance(option, click.Option)}


def test_a_misspelled_command_is_not_taken_for_a_file(cli):
    assert "Did you mean 'threads'?" in cli.refusal("thread", "some.db")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!http|#)([^)#]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []
