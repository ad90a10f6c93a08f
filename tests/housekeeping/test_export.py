import json
import subprocess
import sys
from pathlib import Path

import msgspec
import pytest
from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import START, StateGraph
from langgraph.types import Command

from explorer.api.housekeeping import plan_export
from explorer.errors import Refusal
from explorer.housekeeping.packing import Unpackable, pack
from tests.housekeeping.graphs import Work, delta, run, worker
from tests.support import zoo_graphs as zoo
from tests.support.databases import config


@pytest.fixture
def out(tmp_path):
    (tmp_path / "laptop").mkdir()
    return tmp_path / "laptop/out.db"


def history(graph):
    return list(graph.get_state_history(config()))


@pytest.mark.parametrize("name", ["fan_out", "barrier", "nested", "typed"])
def test_langgraph_reads_the_same_history_from_the_copy(cli, database, out, name):
    build = getattr(zoo, name)
    build(database.saver).invoke({"topic": "é", "log": []}, config())
    run(worker(database.saver), "another")
    cli.json("export", database.location, "t", out)
    assert list(out.parent.iterdir()) == [out]
    assert [thread["thread_id"] for thread in cli.json("threads", out)] == ["t"]
    assert cli.json("history", out, "t") == cli.json("history", database.location, "t")
    with SqliteSaver.from_conn_string(str(out)) as saver:
        assert history(build(saver)) == history(build(database.saver))


def test_the_copy_resumes_inside_a_subgraph_and_forks(cli, database, out):
    zoo.nested(database.saver).invoke({"log": []}, config())
    cli.json("export", database.location, "t", out)
    with SqliteSaver.from_conn_string(str(out)) as saver:
        graph = zoo.nested(saver)
        paused = graph.get_state(config()).config
        finished = graph.invoke(Command(resume="yes"), config())
        assert finished == zoo.nested(database.saver).invoke(Command(resume="yes"), config())
        assert graph.get_state(graph.update_state(paused, {"topic": "new"})).values["topic"] == "new"


def test_a_delta_channel_goes_on_from_its_snapshot(cli, database, out):
    for _ in range(3):
        delta(database.saver, 2).invoke({"file": ""}, config())
    cli.json("export", database.location, "t", out)
    with SqliteSaver.from_conn_string(str(out)) as saver:
        assert delta(saver, 2).invoke({"file": ""}, config())["notes"] == [0, 1, 2, 3]


def test_a_routers_error_stays_after_the_output(cli, database, out):
    def route(_):
        raise RuntimeError("no route")

    builder = StateGraph(Work).add_node("a", lambda _: {"title": "out"}).add_edge(START, "a")
    run(builder.add_conditional_edges("a", route).compile(database.saver))
    cli.json("export", database.location, "t", out)
    assert cli.json("threads", out)[0]["status"] == "failed"


def test_long_text_bytes_and_huge_floats_survive(cli, database, out):
    values = {"title": '"lc" ' * 10_000, "brief": b"\x00\xff", "fail": 0.0, "log": []}
    graph = worker(database.saver)
    graph.invoke(values, config())
    graph.update_state(config(), {"fail": 1e300})
    cli.json("export", database.location, "t", out)
    with SqliteSaver.from_conn_string(str(out)) as saver:
        assert worker(saver).get_state(config()).values == values | {"fail": 1e300, "log": ["x"] * 3}


def test_secrets_are_left_out_unless_asked_for(cli, database, out):
    inner = StateGraph(Work).add_node("ask", worker(None)).add_edge(START, "ask").compile()
    graph = StateGraph(Work).add_node("auth", inner).add_edge(START, "auth").compile(database.saver)
    graph.invoke({"log": []}, config(api_key="sk-hidden", url="redis://me:hidden@cache", user="ada"))
    assert cli.json("export", database.location, "t", out)["left_out"] == ["api_key", "url"]
    said = cli("export", database.location, "t", out.with_name("again.db")).stdout
    assert "Left out of the metadata: api_key, url." in said
    assert b"hidden" not in out.read_bytes()
    with SqliteSaver.from_conn_string(str(out)) as saver:
        assert saver.get_tuple(config()).metadata["user"] == "ada"
        assert any(ns.startswith("auth:") for saved in saver.list(config()) for ns in saved.metadata["parents"])
    cli.json("export", database.location, "t", out.with_name("all.db"), "--keep-secrets")
    assert b"sk-hidden" in out.with_name("all.db").read_bytes()


@pytest.mark.parametrize("taken", ["out.db", "out.db-wal"])
def test_nothing_is_overwritten(cli, sqlite_database, out, taken):
    run(worker(sqlite_database.saver))
    out.with_name(taken).write_text("mine")
    assert "already exists" in cli.refusal("export", sqlite_database.location, "t", out)
    assert [path.read_text() for path in out.parent.iterdir()] == ["mine"]


def test_a_name_taken_meanwhile_is_not_overwritten(database, store, out):
    run(worker(database.saver))
    with pytest.raises(Refusal, match="exists"):
        plan_export(store, "t", out).run(lambda *_: out.write_text("mine"))
    assert [path.read_text() for path in out.parent.iterdir()] == ["mine"]


def test_bad_arguments_leave_nothing(cli, database, out):
    run(worker(database.saver), "ticket")
    assert "Did you mean 'ticket'" in cli.refusal("export", database.location, "tick", out)
    assert "No such file" in cli.refusal("export", database.location, "ticket", out / "below.db")
    assert list(out.parent.iterdir()) == []


STOPPED = """
import os, sys
from explorer.cli import main
from explorer.housekeeping import export

whole, calls = export._whole, iter(range(3))
export._whole = lambda *arguments: whole(*arguments) if next(calls, None) is not None else os.kill(os.getpid(), {})
main(sys.argv[1:])
"""


@pytest.mark.parametrize(("signal", "leftovers"), [(15, 0), (9, 1)])
def test_a_killed_export_leaves_no_file_of_that_name(sqlite_database, out, signal, leftovers):
    run(worker(sqlite_database.saver))
    command = [sys.executable, "-c", STOPPED.format(signal), "export", sqlite_database.location, "t", out]
    assert subprocess.run(command, capture_output=True).returncode
    assert [path.name[:9] for path in out.parent.iterdir()] == [".partial-"] * leftovers


class Unloadable:
    def __reduce__(self):
        return Path.touch, (Path("loaded"),)


def test_a_pickle_is_never_loaded(cli, database, out, monkeypatch):
    monkeypatch.chdir(out.parent)
    database.saver.serde = JsonPlusSerializer(pickle_fallback=True)
    run(worker(database.saver), brief=[Unloadable()])
    if database.location.endswith(".db"):
        cli.json("export", database.location, "t", out)
        with SqliteSaver.from_conn_string(str(out)) as saver:
            sql = "SELECT type, checkpoint FROM checkpoints ORDER BY checkpoint_id"
            assert saver.conn.execute(sql).fetchall() == database.execute(sql)
    else:
        cli.json("export", database.location, "t", out)
        assert cli.json("show", out, "t")["problem"] == "‹pickled: never loaded›"
    assert not Path("loaded").exists()


def test_old_formats_keep_their_sends_and_json_objects():
    sends = msgspec.msgpack.encode(["a send"])
    wire, data = pack(b'{"v": 3, "channel_values": {}}', {"__pregel_tasks": ("msgpack", sends), "a": ("null", b"")})
    assert (wire, msgspec.msgpack.decode(data)) == (
        "msgpack",
        {"v": 3, "channel_values": {"a": None}, "pending_sends": ["a send"]},
    )
    described = {"a": ("json", b'[{"lc": 1}]')}
    wire, data = pack(b'{"v": 4, "channel_values": {}}', described)
    assert (wire, json.loads(data)["channel_values"]) == ("json", {"a": [{"lc": 1}]})
    with pytest.raises(Unpackable, match="64 bits"):
        pack(b'{"v": 4, "channel_values": {"n": %d}}' % (2**70 + 1), {})
