"""Starting the server, and the skill."""

import importlib.metadata
import re
import shlex

import click
import pytest

from explorer.cli import COMMANDS, main
from explorer.installing import extra_command


def command(name):
    return main.get_command(click.Context(main), name)


def test_the_skill_names_only_real_commands_and_options(cli):
    text = cli("skill").stdout
    assert re.match(r"---\nname: forge-explorer\ndescription: [^\n:]{50,1024}\n---\n", text)
    examples = re.findall(r"^forge-explorer (.+)$", text, re.MULTILINE)
    assert len(examples) > 10
    for example in examples:
        name, *arguments = shlex.split(example.partition(" | ")[0], comments=True)
        command(name).make_context(name, arguments)  # raises for an unknown option, and a missing or extra argument
    options = {option for name in COMMANDS for each in command(name).params for option in each.opts}
    assert set(re.findall(r"--[a-z][a-z-]*", text)) <= options


def test_installing_the_skill_keeps_an_edited_one(cli, tmp_path):
    folder = tmp_path / ".claude" / "skills"
    assert [cli("skill", folder).exit_code for _ in range(2)] == [0, 0]
    installed = folder / "forge-explorer" / "SKILL.md"
    assert installed.read_text("utf-8") == cli("skill").stdout
    installed.write_text("mine")
    assert "Delete it first" in cli.refusal("skill", folder)
    assert installed.read_text() == "mine"


@pytest.mark.parametrize("found", [None, "1.25.0"])
def test_a_missing_or_old_sdk_is_named(cli, monkeypatch, found):
    def version(name):
        if found is None:
            raise importlib.metadata.PackageNotFoundError(name)
        return found

    monkeypatch.setattr(importlib.metadata, "version", version)
    assert extra_command("mcp") in cli.refusal("mcp", "app.db")


def test_a_bad_start_is_refused_before_the_protocol_begins(cli, tmp_path):
    assert "missing.db" in cli.refusal("mcp", tmp_path / "missing.db")
    assert "--graph goes only with --allow-run" in cli.refusal("mcp", "app.db", "--graph", "app:graph")
    assert "longer than 0" in cli.refusal("mcp", "app.db", "--allow-run", "--expire", "0")
