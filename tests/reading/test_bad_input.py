import json
import sqlite3

import pytest
from langgraph.checkpoint.serde.encrypted import EncryptedSerializer
from langgraph.graph import START, StateGraph

from tests.support import zoo_graphs as zoo
from tests.support.databases import SqliteDatabase, config
from tests.support.screen import See, drive, explorer_on

TOPIC = {"topic": "demo", "log": []}
HOSTILE = "[/b] [red]x \x1b[31m\x1b]0;title\x07 \x9b \u202e %s '"


@pytest.fixture
def linear(sqlite_database, cli):
    """The ids of a finished thread `t`, newest first."""
    zoo.linear(sqlite_database.saver).invoke(TOPIC, config())
    return [entry["checkpoint_id"] for entry in cli.json("history", sqlite_database.location, "t")]


@pytest.mark.parametrize("command", [["threads"], []])
def test_what_is_not_a_checkpoint_file_gets_one_line(tmp_path, cli, command):
    (tmp_path / "notes.txt").write_text("Not a database, and long enough to be taken for one. " * 5)
    for name, table in (("shop.db", "orders (id)"), ("twin.db", "checkpoints (key, value)")):
        sqlite3.connect(tmp_path / name).execute(f"CREATE TABLE {table}").connection.close()
    before = sorted(tmp_path.iterdir())
    for name, cause in {
        "missing.db": "does not exist.",
        "x" * 300: "cannot be read: File name too long.",
        "": "is a folder, not a checkpoint file.",
        "notes.txt": "is not a SQLite database.",
        "shop.db": "is not a LangGraph checkpoint file: it has no checkpoints table, only orders.",
        "twin.db": "is not a LangGraph checkpoint file: its checkpoints table has the columns key, value.",
    }.items():
        assert cli.refusal(*command, tmp_path / name) == f"{tmp_path / name} {cause}\n"
    assert sorted(tmp_path.iterdir()) == before


def test_a_file_that_no_saver_has_used_yet_has_no_threads(tmp_path, cli):
    (tmp_path / "new.db").touch()
    assert cli.json("threads", tmp_path / "new.db") == []


@pytest.mark.parametrize(
    "name", ["a b.db", "100%25.db", "what?mode=rw#.db", "日本語.db", "file:x.db", ":memory:", "-x"]
)
def test_any_file_name_works(tmp_path, cli, monkeypatch, name):
    with SqliteDatabase(tmp_path / name) as database:
        zoo.linear(database.saver).invoke(TOPIC, config())
    monkeypatch.chdir(tmp_path)
    assert len(json.loads(cli("threads", "--json", "--", name).stdout)) == 1


def test_an_unknown_thread_suggests_the_nearest(database, cli):
    for thread_id in ("ticket-104", "order-7"):
        zoo.linear(database.saver).invoke(TOPIC, config(thread_id))
    assert cli.refusal("history", database.location, "tikcet-104").endswith("Did you mean 'ticket-104'?\n")
    assert cli.refusal("search", database.location, "x", "--thread", "ORDER").endswith("Did you mean 'order-7'?\n")
    assert "namespace 'nope'" in cli.refusal("history", database.location, "order-7", "--ns", "nope")


def test_a_checkpoint_of_another_namespace_is_pointed_to(sqlite_database, cli):
    builder = StateGraph(dict).add_node("inner", zoo.linear(None)).add_edge(START, "inner")
    builder.compile(checkpointer=sqlite_database.saver).invoke(TOPIC, config())
    [(ns, inner)] = sqlite_database.execute("SELECT max(checkpoint_ns), checkpoint_id FROM checkpoints")
    assert f"It is in namespace {ns!r}." in cli.refusal("try", sqlite_database.location, "t", inner)


def test_a_checkpoint_is_any_unambiguous_beginning_of_its_id(sqlite_database, linear, cli):
    short = cli("history", sqlite_database.location, "t").stdout.splitlines()[2].split()[1]
    assert cli.json("show", sqlite_database.location, "t", short)["checkpoint_id"] == linear[1]
    assert "5 checkpoints begin with '1'" in cli.refusal("show", sqlite_database.location, "t", "1")
    assert "no checkpoint 'zz'" in cli.refusal("show", sqlite_database.location, "t", "zz")


@pytest.mark.parametrize(
    "damage",
    ["checkpoint = substr(checkpoint, 1, 90)", "checkpoint = NULL", "checkpoint = 7", "type = CAST(x'ff' AS TEXT)"],
)
def test_a_damaged_row_leaves_the_rest_readable(sqlite_database, linear, cli, damage):
    sqlite_database.execute(f"UPDATE checkpoints SET {damage} WHERE checkpoint_id = ?", linear[2])
    history = cli.json("history", sqlite_database.location, "t")
    assert [entry["next"] for entry in history] == [[], ["c"], None, ["a"], ["__start__"]]
    assert history[2]["problem"].startswith("‹damaged")
    assert cli.json("show", sqlite_database.location, "t")["values"]["log"] == ["a", "b", "c"]
    assert "damaged" in cli.refusal("diff", sqlite_database.location, "t", linear[2])
    assert [hit["path"] for hit in cli.json("search", sqlite_database.location, "demo")] == ["topic"]
    assert cli.json("blame", sqlite_database.location, "t", "log[0]")[0]["nodes"] == []


def test_a_torn_page_damages_only_its_own_row(tmp_path, cli):
    with SqliteDatabase(tmp_path / "torn.db") as database:
        for thread_id, letter in (("torn", "X"), ("whole", "y")):
            zoo.linear(database.saver).invoke({"topic": letter * 20_000}, config(thread_id))
    data = bytearray((tmp_path / "torn.db").read_bytes())
    page = data.rindex(b"X" * 4000) // 4096 * 4096 - 4096
    data[page : page + 4] = b"\xff" * 4  # the link to the next overflow page
    (tmp_path / "torn.db").write_bytes(data)
    assert {t["thread_id"]: t["status"] for t in cli.json("threads", tmp_path / "torn.db")}["whole"] == "done"
    assert sum(bool(entry["problem"]) for entry in cli.json("history", tmp_path / "torn.db", "torn")) == 1


def test_a_missing_parent_or_a_cycle_ends_the_lane(sqlite_database, linear, cli):
    sqlite_database.execute(
        "UPDATE checkpoints SET parent_checkpoint_id = ? WHERE checkpoint_id = ?", linear[0], linear[1]
    )
    sqlite_database.execute("DELETE FROM checkpoints WHERE checkpoint_id = ?", linear[3])
    lines = cli("history", sqlite_database.location, "t").stdout.splitlines()[1:5]
    assert [line[:2] for line in lines] == ["✓ ", "○ ", "… ", "… "]
    assert [change["step"] for change in cli.json("blame", sqlite_database.location, "t", "log")] == [3, 2]


def test_encrypted_rows_are_labelled(sqlite_database, cli):
    class Reversing:
        def encrypt(self, plaintext):
            return "rot", plaintext[::-1]

    sqlite_database.saver.serde = EncryptedSerializer(Reversing())
    zoo.linear(sqlite_database.saver).invoke(TOPIC, config())
    [thread] = cli.json("threads", sqlite_database.location)
    assert (thread["status"], thread["step"], thread["error"]) == ("unknown", 3, "‹encrypted: rot›")


def test_stored_text_stays_text(database, cli):
    class Raw(Exception):
        def __repr__(self):
            return HOSTILE

    def fail(_):
        raise Raw

    graph = StateGraph(zoo.Trail).add_node(HOSTILE, fail).add_edge(START, HOSTILE).compile(database.saver)
    with pytest.raises(Raw):
        graph.invoke({"topic": HOSTILE}, config(HOSTILE))
    place = (database.location, HOSTILE)
    commands = [("threads", database.location), ("history", *place), ("show", *place), ("blame", *place, "topic")]
    for command in [*commands, ("search", database.location, "[/b]")]:
        printed = cli(*command).stdout
        assert "[/b] [red]x ␛[31m␛]0;title␇ \\u009b \\u202e %s '" in printed, command
        assert not set(printed + cli(*command, "--json").stdout) & set("\x1b\x07\x9b")
    assert cli.json("threads", database.location)[0]["error"] == HOSTILE


def test_secret_looking_metadata_is_masked_until_revealed(database, cli):
    secrets = {"openai_api_key": "sk-1", "accessToken": "sk-2", "db": "postgresql://me:sk-3@host/db"}
    zoo.linear(database.saver).invoke(TOPIC, config(**secrets, max_tokens=9, author="me"))
    for options in ([], ["--json"]):
        assert "sk-" not in cli("show", database.location, "t", *options).stdout
    assert cli.json("show", database.location, "t")["metadata"].items() >= {"max_tokens": 9, "author": "me"}.items()
    assert cli.json("show", database.location, "t", "--reveal")["metadata"].items() >= secrets.items()
    assert cli.json("search", database.location, "sk-1") == []


@pytest.mark.parametrize("odd", ["NULL", "CAST({} AS BLOB)", "CAST(x'ff41' AS TEXT)"])
@pytest.mark.parametrize(
    "place",
    [
        *(f"checkpoints.{c}" for c in ("thread_id", "checkpoint_ns", "checkpoint_id", "parent_checkpoint_id", "type")),
        *(f"writes.{c}" for c in ("task_id", "task_path", "idx", "channel", "type")),
    ],
)
def test_any_column_may_hold_anything(sqlite_database, linear, cli, place, odd):
    table, column = place.split(".")
    sqlite_database.execute(f"CREATE TABLE loose AS SELECT * FROM {table}")  # without its NOT NULLs
    sqlite_database.execute(f"DROP TABLE {table}")
    sqlite_database.execute(f"ALTER TABLE loose RENAME TO {table}")
    sqlite_database.execute(f"UPDATE {table} SET {column} = {odd.format(column)} WHERE checkpoint_id = ?", linear[2])
    location = sqlite_database.location
    assert "t" in [thread["thread_id"] for thread in cli.json("threads", location)]
    assert {entry["checkpoint_id"] for entry in cli.json("history", location, "t")} >= {*linear} - {linear[2]}
    assert cli.json("show", location, "t")["values"]["log"] == ["a", "b", "c"]
    assert cli.json("blame", location, "t", "log[2]")[0]["nodes"] == ["c"]
    assert cli.json("search", location, "demo")[0]["path"] == "topic"
    assert cli("history", location, "t").exit_code == 0


def test_a_truncated_file_is_read_as_far_as_it_goes(tmp_path, cli):
    with SqliteDatabase(tmp_path / "cut.db") as database:
        zoo.linear(database.saver).invoke(TOPIC, config("whole"))
        zoo.linear(database.saver).invoke({"topic": "X" * 50_000}, config("cut"))
    (tmp_path / "cut.db").write_bytes((tmp_path / "cut.db").read_bytes()[:-30_000])
    statuses = {t["thread_id"]: t["status"] for t in cli.json("threads", tmp_path / "cut.db")}
    assert statuses == {"whole": "done", "cut": "unknown"}


def test_a_thread_with_rows_only_in_other_namespaces_says_so_and_can_be_read(database, cli):
    zoo.nested(database.saver).invoke({"log": []}, config())
    database.execute("DELETE FROM checkpoints WHERE checkpoint_ns = ''")
    assert "only in other namespaces" in cli("threads", database.location).stdout
    for name, *rest in (["history"], ["show"], ["diff", "1"], ["blame", "log"], ["resume", "--yes"]):
        refusal = cli.refusal(name, database.location, "t", *rest)
        assert "only in other namespaces. Try --ns" in refusal
    assert cli.json("history", database.location, "t", "--ns", refusal.split("'")[3])

    def has_left(app):
        assert app.browser.pane == "threads"

    for thread in (None, "t"):
        app = explorer_on(database.location, thread=thread)
        drive(app, See("This thread has checkpoints only in other namespaces"), See("asks"), "escape", has_left)
