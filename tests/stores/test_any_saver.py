"""`export saver:file.py:attr`."""

import os
import runpy
import tempfile

import pytest
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.serde.encrypted import EncryptedSerializer
from langgraph.graph import START, StateGraph

import explorer
from explorer.api.savers import copy_of_saver
from explorer.housekeeping.savers import copy_to_sqlite
from tests.housekeeping.graphs import Work, run, with_subgraphs, worker
from tests.reading.test_status import parallel
from tests.support.databases import SqliteDatabase, config
from tests.support.mongodb import MongoDatabase

APPLICATION = """
import sqlite3
from contextlib import asynccontextmanager
from itertools import islice
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver

saver = SqliteSaver(sqlite3.connect({path!r}))
manager = SqliteSaver.from_conn_string({path!r})
number = 7

@asynccontextmanager
async def opened():
    async with AsyncSqliteSaver.from_conn_string({path!r}) as found:
        yield found

class Capped(SqliteSaver):
    def list(self, config, **_):
        return iter([*islice(super().list(config), 2)])

def capped():
    return Capped(sqlite3.connect({path!r}))

class Raw(SqliteSaver):
    def list(self, config, **_):
        listed = [*super().list({{"configurable": {{"thread_id": config["configurable"]["thread_id"]}}}})]
        return (one._replace(checkpoint=one.checkpoint | {{"channel_values": {{}}}}) for one in listed)

    def setup(self):
        self.is_setup = self.is_ready = True

    def get_tuple(self, config):
        return self.is_ready and super().get_tuple(config)

Raw.__module__ = "langgraph.checkpoint.redis"

raw = Raw(sqlite3.connect({path!r}))

def broken():
    raise OSError("cannot reach redis://ada:hunter2@cache")
"""


@pytest.fixture
def application(sqlite_database, tmp_path, monkeypatch):
    (tmp_path / "app.py").write_text(APPLICATION.format(path=sqlite_database.location))
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("VIRTUAL_ENV", raising=False)
    return sqlite_database.saver


def states(saver):
    return [(one.config, one.checkpoint, one.pending_writes) for one in saver.list(config())]


@pytest.mark.parametrize("attribute", ["saver", "manager", "opened", "raw"])
def test_a_thread_comes_whole_and_without_its_secrets(application, cli, tmp_path, attribute):
    """Like Redis's saver, `raw` needs its setup, ignores `before` and lists other values than it loads."""
    with_subgraphs(application).invoke({"title": ""}, config(api_key="sk-hidden"))
    run(worker(application), "other")
    assert cli.json("export", f"saver:app.py:{attribute}", "t", "out.db")["left_out"] == ["api_key"]
    assert b"sk-hidden" not in (tmp_path / "out.db").read_bytes()
    with SqliteDatabase("out.db") as copy:
        assert states(copy.saver) == states(application)
        assert not copy.saver.get_tuple(config("other"))


def test_a_listing_that_stops_short_loses_no_ancestor_and_a_routers_failure_stays_one(application, cli):
    builder = StateGraph(Work).add_sequence([("a", lambda _: None), ("b", lambda _: {"title": "x"})])
    with pytest.raises(ZeroDivisionError):
        builder.add_edge(START, "a").add_conditional_edges("b", lambda _: 1 / 0).compile(application).invoke(
            {"log": []}, config()
        )
    assert cli.json("export", "saver:app.py:capped", "t", "out.db")["checkpoints"] == 3
    assert [one["status"] for one in cli.json("threads", "out.db")] == ["failed"]


def test_all_threads_of_a_saver_that_numbers_its_versions_can_go_on(mongodb_database, application, cli, tmp_path):
    for thread_id in "tu":
        run(worker(mongodb_database.saver), thread_id)
    (tmp_path / "mongo.py").write_text(
        "from langgraph.checkpoint.mongodb import MongoDBSaver\n"
        f"saver = MongoDBSaver.from_conn_string({mongodb_database.location!r}, {mongodb_database.name!r})"
    )
    cli.json("export", "saver:mongo.py:saver", "--all", "out.db")
    with SqliteDatabase("out.db") as copy:
        ours, theirs = (worker(one.saver).invoke({"log": []}, config("u")) for one in (copy, mongodb_database))
    assert ours == theirs and len(cli.json("threads", "out.db")) == 2


@pytest.mark.parametrize(
    ("spec", "cause"),
    [
        ("saver:app.py", "saver:file.py:attr"),
        ("saver:app.py:number", "gives a int, not a saver"),
        ("saver:app.py:broken", "cannot reach redis://"),
        ("saver:app.py:saver", "no thread 't'"),
        ("redis://ada:hunter2@cache", "export saver:file.py:attr THREAD OUT.db"),
    ],
)
def test_a_refusal_names_the_cause_and_leaves_no_file(application, cli, tmp_path, spec, cause):
    message = cli.refusal("export", spec, "t", "out.db")
    assert cause in message and "hunter2" not in message and not (tmp_path / "out.db").exists()


def test_other_commands_point_to_export(cli):
    assert "export saver:file.py:attr" in cli.refusal("threads", "saver:app.py:saver")


def test_no_secret_reaches_the_disk_on_the_way(application, tmp_path, monkeypatch):
    def fail(_):
        raise RuntimeError("sk-made-up-123456 was refused")

    with pytest.raises(RuntimeError):
        parallel(application, a=fail).invoke({"log": ["the state"]}, config(api_key="sk-made-up-123456"))
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    with copy_of_saver("app.py:saver") as copy:
        spooled = os.pread(copy.store.as_stored()._file.fileno(), 2**20, 0)
        assert b"the state" in spooled and b"sk-made-up" not in spooled and not any(scratch.iterdir())
        assert [thread.status for thread in copy.summaries()] == ["failed"]
        assert next(iter(copy.search("the state"))).thread_id == "t"
        copy.thread("t").export("kept.db", keep_secrets=True).run()
    assert b"sk-made-up-123456 was refused" in (tmp_path / "kept.db").read_bytes()


def test_metadata_that_a_saver_encrypts_is_copied_only_on_request(
    mongodb_server, application, cli, tmp_path, monkeypatch
):
    monkeypatch.setenv("LANGGRAPH_AES_KEY", "k" * 16)
    with MongoDatabase(mongodb_server, serde=EncryptedSerializer.from_pycryptodome_aes()) as database:
        worker(database.saver).invoke({"log": []}, config(user="lovelace"))
        (tmp_path / "mongo.py").write_text(
            "from pymongo import MongoClient\n"
            "from langgraph.checkpoint.mongodb import MongoDBSaver\n"
            "from langgraph.checkpoint.serde.encrypted import EncryptedSerializer as Serializer\n"
            f"client = MongoClient({database.location!r})\n"
            f"saver = MongoDBSaver(client, {database.name!r}, serde=Serializer.from_pycryptodome_aes())"
        )
        assert "user" in cli.json("export", "saver:mongo.py:saver", "t", "out.db")["left_out"]
        cli.json("export", "saver:mongo.py:saver", "t", "kept.db", "--keep-secrets")
    assert b"lovelace" not in (tmp_path / "out.db").read_bytes()
    assert cli.json("show", "kept.db", "t")["metadata"]["user"] == "lovelace"


def test_so_it_is_from_a_live_saver(tmp_path, monkeypatch):
    monkeypatch.setenv("LANGGRAPH_AES_KEY", "k" * 16)
    saver = InMemorySaver(serde=EncryptedSerializer.from_pycryptodome_aes())
    worker(saver).invoke({"log": []}, config(user="lovelace"))
    copy_to_sqlite(saver, tmp_path / "copied.db")
    with explorer.open(saver) as opened:
        opened.thread("t").export(tmp_path / "exported.db").run()
    assert [b"lovelace" in (tmp_path / name).read_bytes() for name in ("copied.db", "exported.db")] == [False, False]


def test_an_error_that_is_stored_as_a_description_keeps_its_class(application, cli):
    run(worker(application), fail=True)
    head = application.get_tuple(config())
    described = {"lc": 2, "type": "constructor", "id": ["builtins", "ValueError"], "kwargs": {}}
    application.put_writes(head.config, [("__error__", described)], head.pending_writes[0][0])
    cli.json("export", "saver:app.py:saver", "t", "out.db")
    assert cli.json("threads", "out.db")[0]["error"] == "ValueError()"


def test_a_copy_in_the_application_does_not_trust_a_listing_either(application):
    with_subgraphs(application).invoke({"title": ""}, config())
    defined = runpy.run_path("app.py")
    copy_to_sqlite(defined["raw"], "out.db", ["t"])
    for name in ("saver", "raw"):
        defined[name].conn.close()
    with SqliteDatabase("out.db") as copy:
        assert states(copy.saver) == states(application)
