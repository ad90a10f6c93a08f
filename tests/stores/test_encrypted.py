"""Rows that LangGraph's own EncryptedSerializer wrote."""

import json
import shutil
import subprocess
import sys
from contextlib import closing, suppress

import pytest
from langgraph.checkpoint.serde.encrypted import EncryptedSerializer
from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.types import Command, Send

import explorer
from explorer.api import parallel
from explorer.storage import open_store
from explorer.storage.encryption import Cipher, blobs_of
from explorer.storage.postgres.rows import _as_list
from explorer.values.decode import decode
from tests.stores import graphs
from tests.support.databases import config
from tests.support.screen import See, drive, explorer_on

KEY, OTHER_KEY = "sixteen byte key", "another key here"


def serde():
    return EncryptedSerializer.from_pycryptodome_aes(key=KEY.encode())


def graph(name):
    return "--graph", f"{graphs.__file__}:{name}", "--python", sys.executable


@pytest.fixture
def db(database, monkeypatch):
    """The thread `t` waits for an answer, after a join."""
    monkeypatch.setenv("LANGGRAPH_AES_KEY", KEY)
    database.saver.serde = serde()
    graphs.factory(database.saver).invoke({"log": ["confidential order"]}, config(), durability="sync")
    return database


def plain_blobs(location, thread_id="t"):
    """Postgres keeps the checkpoint itself as JSON, for LangGraph too."""
    with closing(open_store(location).as_stored()) as store:
        rows = [store.whole_checkpoint(thread_id, "", found) for found in store.checkpoint_ids(thread_id, "")]
    assert rows
    return [blob for row in rows for blob in blobs_of(row)[row.channels is not None :] if "+aes" not in blob[0]]


def test_every_reader_sees_what_langgraph_does(db, cli):
    app = graphs.factory(db.saver)
    [thread] = cli.json("threads", db.location)
    assert (thread["status"], thread["next"]) == ("interrupted", ["pay"])
    expected = [(s.metadata["step"], list(s.next)) for s in app.get_state_history(config())]
    assert [(step["step"], step["next"]) for step in cli.json("history", db.location, "t")] == expected
    assert cli.json("show", db.location, "t")["values"] == app.get_state(config()).values
    for arguments in (["search", "left"], ["blame", "t", "log"], ["report", "t"], ["history", "t"]):
        printed = cli(arguments[0], db.location, *arguments[1:]).output
        assert "confidential" in printed and "encrypted" not in printed, printed
    assert cli.json("stats", db.location)["unreadable_threads"] == 0


def test_a_wrong_key_is_named_when_other_processes_met_it(db, monkeypatch):
    monkeypatch.setenv("LANGGRAPH_AES_KEY", OTHER_KEY)
    monkeypatch.setattr(parallel, "PROCESSES", 2)
    monkeypatch.setattr("explorer.api.search.batches", lambda keys: [keys] * 3)
    with explorer.open(db.location) as opened:
        assert list(opened.search("order")) == []
        assert "is the wrong key" in opened.key_problem


def test_the_screen_shows_the_values_or_the_cause(db, monkeypatch):
    drive(explorer_on(db.location, thread="t"), See("Pay the confidential bill?"))
    monkeypatch.setenv("LANGGRAPH_AES_KEY", OTHER_KEY)
    drive(explorer_on(db.location, thread="t"), See("is the wrong key"))
    monkeypatch.delenv("LANGGRAPH_AES_KEY")
    drive(explorer_on(db.location, thread="t"), See("LANGGRAPH_AES_KEY is not set"), size=(80, 24))


def test_the_key_comes_from_the_manifests_env_file(db, cli, tmp_path, monkeypatch):
    (tmp_path / "langgraph.json").write_text(json.dumps({"env": "keys.env"}))
    (tmp_path / "keys.env").write_text(f'LANGGRAPH_AES_KEY="{KEY}"\n')
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("LANGGRAPH_AES_KEY")
    assert cli.json("show", db.location, "t")["values"]["log"][0] == "confidential order"


@pytest.mark.parametrize(
    ("key", "cause"), [(OTHER_KEY, "is the wrong key"), ("short", "has 5 bytes"), (KEY, "`encryption` extra")]
)
def test_what_stands_in_the_way_is_named(db, cli, monkeypatch, key, cause):
    monkeypatch.setenv("LANGGRAPH_AES_KEY", key)
    if key == KEY:
        monkeypatch.setitem(sys.modules, "Crypto.Cipher.AES", None)
    for arguments in (["threads", db.location, "--json"], ["show", db.location, "t", "--json"]):
        assert cause in cli(*arguments).output


@pytest.mark.parametrize("name", ["bare", "factory"])
def test_a_run_is_encrypted_whatever_the_graph(db, cli, name):
    cli.json("resume", db.location, "t", "--answer", '"in cash"', "--yes", *graph(name))
    assert graphs.factory(db.saver).get_state(config()).values["log"][-1] == "paid in cash"
    assert plain_blobs(db.location) == []


def test_a_fork_and_a_new_thread_are_encrypted(db, cli):
    cli.json("fork", db.location, "t", "--append", 'log="edited"', "--yes", *graph("bare"))
    cli.json("send", db.location, "new", "--create", "--input", '{"log": ["hello"]}', "--yes", *graph("bare"))
    assert graphs.factory(db.saver).get_state(config()).values["log"][-1] == "edited"
    assert plain_blobs(db.location) == plain_blobs(db.location, "new") == []


def test_a_head_without_blobs_is_not_continued_with_another_key(postgres_database, cli, monkeypatch):
    db = postgres_database
    db.saver.serde = serde()
    graphs.notes(db.saver).invoke({"note": "first"}, config())
    send = "send", db.location, "t", "--input", '{"note": "second"}', "--yes", *graph("notes")
    assert "LANGGRAPH_AES_KEY is not set" in cli.refusal(*send)
    monkeypatch.setenv("LANGGRAPH_AES_KEY", OTHER_KEY)
    assert "is the wrong key" in cli.refusal(*send)
    monkeypatch.setenv("LANGGRAPH_AES_KEY", KEY)
    cli.json(*send)
    assert plain_blobs(db.location) == []


def test_an_export_is_encrypted_and_langgraph_resumes_it(db, cli, tmp_path):
    out = tmp_path / "out.db"
    cli.json("export", db.location, "t", out)
    assert b"confidential" not in out.read_bytes() and plain_blobs(out) == []
    with SqliteSaver.from_conn_string(str(out)) as saver:
        saver.serde = serde()
        state = graphs.factory(saver).invoke(Command(resume="later"), config())
    assert state == {"log": ["confidential order", "confidential left", "paid later"], "note": "confidential note"}


def test_an_export_masks_secrets_inside_encrypted_errors(db, cli, tmp_path, monkeypatch):
    secret = "sk-live-0123456789abcdefghij"
    monkeypatch.setenv("DECLINE", f"rejected {secret}")
    with suppress(RuntimeError):
        graphs.factory(db.saver).invoke({"log": []}, config("failed", api_key=secret))
    cli.json("export", db.location, "failed", tmp_path / "out.db")
    with SqliteSaver.from_conn_string(str(tmp_path / "out.db")) as saver:
        saver.serde = serde()
        error = str(graphs.factory(saver).get_state(config("failed")).tasks[0].error)
    assert "rejected" in error and secret not in error


def test_a_capture_is_encrypted_and_runs_with_the_key(db, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(graphs.__file__, "sealed_shop.py")
    monkeypatch.setenv("DECLINE", "confidential reason")
    with suppress(RuntimeError):
        graphs.factory(db.saver).invoke({"log": ["confidential order"]}, config("failed"))
    options = "--graph", "sealed_shop.py:bare", "--python", sys.executable
    said = cli("capture", db.location, "failed", "--to", "test_pay.py", *options).output
    assert [line for line in said.splitlines() if "encrypted" in line] == [
        "The thread is encrypted, so the data file is too. The test needs LANGGRAPH_AES_KEY."
    ]
    assert ["confidential" in path.read_text() for path in tmp_path.glob("test_pay.*")] == [False, False]
    for key, outcome in ((KEY, "RuntimeError: confidential reason"), (OTHER_KEY, "is the wrong key")):
        monkeypatch.setenv("LANGGRAPH_AES_KEY", key)
        test = "import test_pay; test_pay.test_pay()"
        assert outcome in subprocess.run([sys.executable, "-c", test], capture_output=True, text=True).stderr


def test_the_sends_of_an_older_format_are_decrypted_one_by_one(monkeypatch):
    monkeypatch.setenv("LANGGRAPH_AES_KEY", KEY)
    sends = [Send("pay", 1), Send("pay", 2)]
    blob = _as_list(list(map(serde().dumps_typed, sends)))
    assert decode(*Cipher().decrypted(*blob)) == decode(*JsonPlusSerializer().dumps_typed(sends))


def test_pickled_rows_keep_their_step_and_source(sqlite_database, cli):
    sqlite_database.saver.serde = JsonPlusSerializer(pickle_fallback=True)
    graphs.notes(sqlite_database.saver).invoke({"note": complex(1)}, config())
    assert sqlite_database.execute("SELECT count(*) FROM checkpoints WHERE type = 'pickle'") == [(2,)]
    steps = cli.json("history", sqlite_database.location, "t")
    assert [(step["step"], step["source"]) for step in steps] == [(1, "loop"), (0, "loop"), (-1, "input")]
