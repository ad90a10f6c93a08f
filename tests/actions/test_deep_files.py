"""Deep Agents' files have one path at every checkpoint."""

import pytest

from tests.actions import deep_files
from tests.support.databases import config

CONTENT = 'files["/r.md"].content'
OLD_FILE = {"content": ["one", "two"], "created_at": "2025-01-01", "modified_at": "2025-01-01"}
ASKED = {"messages": [("user", "report")]}


def ids(cli, location):
    return [step["checkpoint_id"] for step in cli.json("history", location, "t")]


def blamed(cli, location, path):
    return [(c["nodes"], c["tools"], c["value"]) for c in cli.json("blame", location, "t", path)]


def test_files_are_as_get_state_has_them_around_a_snapshot(database, cli):
    many = [[deep_files.write(f"/{n % 3}-{n}.md", str(n))] for n in range(48)]
    last = [deep_files.edit("/old.md", "two", "2"), ("delete", {"file_path": "/0-0.md"})]
    graph = deep_files.agent([*many, last, [deep_files.edit("/old.md", "one", "1")]], database.saver)
    graph.invoke(ASKED | {"files": {"/old.md": OLD_FILE}}, config())
    guesses = set()
    for state in graph.get_state_history(config(), limit=12):
        shown = cli.json("show", database.location, "t", state.config["configurable"]["checkpoint_id"])
        assert shown["values"]["files"] == state.values["files"]
        guesses.add("files" in shown["guessed"])
    assert guesses == {True, False}
    assert blamed(cli, database.location, 'files["/old.md"].content') == [
        (["tools"], ["edit_file"], "1\n2"),
        (["tools"], ["edit_file"], "one\n2"),
        (["input"], [], ["one", "two"]),
    ]
    assert "/0-0.md" not in graph.get_state(config()).values["files"]
    hits = cli.json("search", database.location, "one\n2")
    assert [hit["path"] for hit in hits if hit["path"].startswith("files")] == ['files["/old.md"].content']


def test_a_diff_names_each_file(sqlite_database, cli):
    deep_files.reporter(sqlite_database.saver).invoke(ASKED, config())
    thread = (sqlite_database.location, "t")
    edited, written = (step["checkpoint_id"] for step in cli.json("history", *thread) if "tools" in step["ran"])
    found = [
        {f"{d['kind']} {d['path']}" for d in cli.json("diff", *thread, at) if d["guessed"] and "files" in d["path"]}
        for at in (written, edited)
    ]
    assert found == [
        {'added files["/r.md"]', 'added files["/tmp.md"]'},
        {f"changed {CONTENT}", 'changed files["/r.md"].modified_at', 'removed files["/tmp.md"]'},
    ]
    assert "Revenue was [-$9M-]{+$90M+}." in cli("diff", *thread, edited).stdout
    assert "assumed to merge files by path" in cli("show", *thread).stdout


def test_a_replay_or_an_edit_of_something_else_changes_no_file(app):
    app.start(deep_files.reporter, ASKED)
    by_tools = [(["tools"], ["edit_file"], "Revenue was $90M."), (["tools"], ["write_file"], "Revenue was $9M.")]
    app.do("replay", ids(app.cli, app.location)[2])
    assert blamed(app.cli, app.location, CONTENT) == by_tools
    [copy] = (step for step in app.cli.json("history", app.location, "t") if step["source"] == "fork")
    assert app.cli.json("diff", app.location, "t", copy["checkpoint_id"]) == []
    assert [nodes for nodes, *_ in blamed(app.cli, app.location, "messages[0].content")] == [["input"]]

    app.do("fork", "--set", "messages[0].content=again")
    assert blamed(app.cli, app.location, CONTENT) == by_tools


@pytest.mark.parametrize("path", ["/r.md", "/old.md"])
def test_a_file_is_edited_between_snapshots(app, path):
    app.start(deep_files.reporter, ASKED | {"files": {"/old.md": OLD_FILE, "/other.md": OLD_FILE}})
    before, content = app.values()["files"], f'files["{path}"].content'
    app.do("fork", "--set", f'{content}="new"', "--set", 'files["/other.md"].content[0]=first', "--keep-schedule")
    assert app.values()["files"] == before | {
        path: before[path] | {"content": "new"},
        "/other.md": OLD_FILE | {"content": ["first", "two"]},
    }
    assert blamed(app.cli, app.location, content)[0] == (["edit"], [], "new")
