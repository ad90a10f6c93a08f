"""The manual names every key, command and option that the code has, and its guide works as it is printed."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import click
import pytest
from click.testing import CliRunner

from explorer.cli import COMMANDS, main
from explorer.cli.help import EXAMPLES
from explorer.tui import keys
from explorer.tui.tabs import TABS

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]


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


def test_the_help_groups_the_commands_and_cuts_no_summary_short():
    printed = CliRunner().invoke(main, ["--help"]).output
    assert re.search(r"Find a thread:\n  open .*Mend the thread:\n  resume ", printed, re.DOTALL)
    assert re.findall(r"^  ([a-z]+)  ", printed, re.MULTILINE) == list(COMMANDS)
    assert "..." not in printed.partition("Options:")[2]


def test_every_command_has_an_example_in_its_help():
    for name in COMMANDS:
        assert f"Examples:\n    forge-explorer {name} " in CliRunner().invoke(main, [name, "--help"]).output


def test_printed_commands_use_only_options_that_exist():
    lines = [f"{name} {example}" for name, examples in EXAMPLES.items() for example in examples]
    for page in PAGES:
        lines += re.findall(r"^(?:\$ )?forge-explorer ([^#|\n]+)", page.read_text("utf-8"), re.MULTILINE)
    for line in lines:
        name = line.split()[0] if line.strip() and line.split()[0] in COMMANDS else "open"
        options = main.get_command(click.Context(main), name).params
        known = {spelling for option in options for spelling in (*option.opts, *option.secondary_opts)}
        assert set(re.findall(r"(?<!\S)--[a-z-]+", line)) <= known | {"--help"}, line


def anchors(page):
    prose = re.sub(r"```.*?```", "", page.read_text("utf-8"), flags=re.DOTALL)
    headings = re.findall(r"^#+ (.+)$", prose, re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    broken = []
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / file if file else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(f"{file}#{anchor}")
    assert broken == []


def test_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text("utf-8")
    assert [page.name for page in (ROOT / "docs").glob("*.md") if f"(docs/{page.name})" not in readme] == []


def comparable(text):
    """Without the checkpoint ids and ages, which differ on every run, and the widths of the columns."""
    return " ".join(re.sub(r"\b[0-9a-f]{8}-[0-9a-f]{4}\b|  (now|\d+\w)(?=  |$)", "", text, flags=re.MULTILINE).split())


def test_the_guide_prints_what_it_shows(tmp_path):
    for name in ("agent.py", "record.py", "langgraph.json"):
        shutil.copy(ROOT / "examples/shop" / name, tmp_path)

    def run(program, *arguments):
        command = [Path(sys.executable).with_name(program), *arguments]
        variables = os.environ | {"COLUMNS": "200"}
        done = subprocess.run(command, cwd=tmp_path, env=variables, capture_output=True, encoding="utf-8")
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout + done.stderr

    run(Path(sys.executable).name, "record.py")
    step_3 = re.search(r"(\S+) +3 +loop", run("forge-explorer", "history", "app.db", "order-8"))[1]
    guide, agent = (ROOT / "docs/guide.md").read_text("utf-8"), tmp_path / "agent.py"
    for kind, block in re.findall(r"```(console|diff)\n(.*?)```", guide.replace("STEP3", step_3), re.DOTALL):
        if kind == "diff":
            for old, new in re.findall(r"^-(.*)\n\+(.*)", block, re.MULTILINE):
                agent.write_text(agent.read_text().replace(old, new))
            continue
        for typed, shown in re.findall(r"^\$ (.*)\n((?:[^$].*\n)*)", block, re.MULTILINE):
            asks = re.match(r"\S+ (try|resume|replay|doctor) ", typed)
            printed = comparable(run(*shlex.split(typed), *(["--yes"] if asks else [])))
            for part in re.split(r"[…\n]", shown):
                assert comparable(part) in printed, typed
