"""Browsing MongoDB. The contract suite in tests/storage covers its rows."""

from contextlib import closing
from inspect import signature

import pytest
from langgraph.checkpoint.serde.encrypted import EncryptedSerializer
from langgraph.graph import START, StateGraph
from langgraph.types import Command, interrupt
from pymongo import MongoClient

import explorer
from explorer.errors import Unsupported
from explorer.storage import open_store
from explorer.storage.store import Capability, require
from tests.housekeeping.graphs import run, worker
from tests.reading import test_secrets, test_status
from tests.reading.test_status import TOPIC, attempt, fails, head, parallel
from tests.support import zoo_graphs as zoo
from tests.support.databases import config
from tests.support.mongodb import MongoDatabase

# The tests of a thread's status run here too, but for one that needs a `ttl`, below.
globals().update(
    (name, test)
    for name, test in vars(test_status).items()
    if name.startswith("test_") and "database" in signature(test).parameters
    if test is not test_status.test_the_later_of_an_error_and_a_question_counts
)
test_a_copy_in_sqlite_lacks_secrets_and_resumes = test_secrets.test_a_copy_lacks_it_and_resumes


@pytest.fixture
def database(mongodb_database):
    return mongodb_database


def test_looking_creates_no_index_and_sends_no_write(database, cli):
    run(worker(database.saver), fail=True)
    for collection in (database.saver.checkpoint_collection, database.saver.writes_collection):
        collection.drop_indexes()
    database.saver.db.command("profile", 2)
    for command in (["threads"], ["history", "t"], ["show", "t"], ["stats"], ["search", "x"]):
        assert cli(command[0], database.location, *command[1:]).stdout
    database.saver.db.command("profile", 0)
    sent = {next(iter(one["command"])) for one in database.saver.db.system.profile.find()}
    assert {"find", "aggregate"} <= sent <= {"find", "aggregate", "getMore", "listCollections", "profile"}


def test_other_names_are_given_in_the_url_or_taken_from_a_live_saver(mongodb_server, cli):
    names = {"checkpoint_collection_name": "my steps", "writes_collection_name": "results"}
    with MongoDatabase(mongodb_server, **names) as database:
        run(worker(database.saver), fail=True)
        assert "no collection checkpoints. It has my steps, results." in cli.refusal("threads", database.location)
        url = f"mongodb://{mongodb_server.host}/admin?db_name={database.name}"
        url += "&checkpoint_collection_name=my%20steps&writes_collection_name=results"
        for source in (url, database.saver):
            with explorer.open(source) as opened:
                assert [one.status for one in opened.summaries()] == ["failed"]
                assert opened.name == f"mongodb://{mongodb_server.host}/{database.name}"
                require(opened.store, Capability.RUN)


def test_a_client_that_no_url_describes_is_only_read_and_left_open(database):
    run(worker(database.saver))
    host, port = database.server.host.split(":")
    with MongoClient(host, int(port)) as client:
        saver = type(database.saver)(client, database.name)
        with closing(open_store(saver)) as store:
            assert [key.thread_id for key in store.thread_keys()] == ["t"]
            with pytest.raises(Unsupported, match="by its mongodb:// URL"):
                require(store, Capability.RUN)
        assert saver.get_tuple(config())


@pytest.mark.parametrize(
    ("url", "cause"),
    [
        ("mongodb://ada:hunter2@{host}/db", "Authentication failed"),
        ("mongodb://ada:12/hunter2@{host}/db", "Percent-encode"),
        ("mongodb://ada:p@hunter2@{host}/db", "Percent-encode"),
        ("mongodb://ada:p:hunter2@{host}/db", "Percent-encode"),
        ("mongodb://ada:hunter2/db", "Percent-encode"),
        ("mongodb://{host}/db?password=hunter2", "only MongoDB's options"),
        ("mongodb+srv://ada:hunter2@{host}/db", "must not include a port"),
        ("mongodb:/ada:hunter2@{host}/db", "mistyped URL"),
    ],
)
def test_no_message_holds_the_password(mongodb_server, cli, url, cause):
    message = cli.refusal("threads", url.format(host=mongodb_server.host))
    assert cause in message and "hunter2" not in message


def test_encrypted_metadata_is_read_and_stays_out_of_an_export(mongodb_server, cli, monkeypatch, tmp_path):
    monkeypatch.setenv("LANGGRAPH_AES_KEY", "k" * 16)
    with MongoDatabase(mongodb_server, serde=EncryptedSerializer.from_pycryptodome_aes()) as database:
        worker(database.saver).invoke({"log": ["private"]}, config(user="lovelace"))
        assert cli.json("show", database.location, "t")["metadata"]["user"] == "lovelace"
        cli.json("export", database.location, "t", out := tmp_path / "out.db")
        assert b"lovelace" not in out.read_bytes() and b"private" not in out.read_bytes()
        assert cli.json("show", out, "t")["values"]["log"][0] == "private"
        monkeypatch.delenv("LANGGRAPH_AES_KEY")
        assert "LANGGRAPH_AES_KEY" in cli.refusal("export", database.location, "t", tmp_path / "other.db")


def test_a_replaced_error_and_a_deletion_are_noticed(database):
    run(worker(database.saver), fail=True)
    with closing(open_store(database.location)) as store:
        store.checkpoint_ids("t", "")
        changes = store.watch()
        database.saver.writes_collection.update_one({"channel": "__error__"}, {"$set": {"value": b"\xa1x"}})
        assert (changes.poll(), changes.poll()) == ({"t"}, set())
        database.saver.delete_thread("t")
        assert changes.poll() is None


def test_the_later_of_an_error_and_a_question_counts_where_writes_have_times(mongodb_server, cli):
    with MongoDatabase(mongodb_server, ttl=3600) as database:
        test_status.test_the_later_of_an_error_and_a_question_counts(database, cli)


def test_without_times_an_error_beside_a_question_is_unknown(database, cli):
    first, second = fails(1), fails(1)
    graph = parallel(database.saver, a=lambda state: first(state) and interrupt("ok?") and second(state))
    for given, status in ((TOPIC, "failed"), (None, "unknown"), (Command(resume="yes"), "unknown")):
        attempt(graph, given)
        assert head(cli, database) == (status, ["a"], {"a": status})
    assert "which came last: RuntimeError: no / ok?" in " ".join(cli("history", database.location, "t").stdout.split())
    assert "raised, or waits" in cli("show", database.location, "t").stdout
    attempt(graph, None)
    assert head(cli, database)[0] == "done"


def test_a_subgraph_that_fails_after_its_question_was_settled_has_failed(database, cli):
    nodes = [("before", fails(1)), ("ask", lambda _: {"log": [interrupt("ok?")]}), ("after", fails(1))]
    inner = StateGraph(zoo.Trail).add_sequence(nodes).add_edge(START, "before").compile()
    graph = parallel(database.saver, a=inner)
    for given in (TOPIC, None, Command(resume="yes")):
        attempt(graph, given)
    assert head(cli, database)[0] == "failed"
