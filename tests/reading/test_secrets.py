"""A secret in a thread's metadata comes back nowhere, unless it is asked for."""

import contextlib
import re
import runpy
from typing import TypedDict

import pytest
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import START, StateGraph
from langgraph.types import Command, interrupt

import explorer
from explorer.housekeeping.savers import copy_to_sqlite
from explorer.storage import open_store
from tests.support.databases import config
from tests.support.screen import Miss, See, Type, drive, explorer_on

KEY = "SECRET1234"
FORMS = {
    "db_uri": "postgresql://h/db?user=u&password=LEAK_query",
    "conn_str": "host=db user=a password=LEAK_libpq",
    "odbc": "Server=x;Uid=a;Pwd=LEAK_odbc",
    "mcp_url": "https://mcp.example.com/mcp?api_key=LEAK_url",
    "repo": "https://ghp_LEAK_url_token@github.com/a/b",
    "headers": '{"Authorization": "Bearer LEAK_bearer"}',
    "openai": "sk-proj-LEAK_" + "A1" * 20,
}


class Job(TypedDict, total=False):
    fate: str
    padding: str
    answers: list


def call(state):
    if state["fate"] == "fail":
        raise RuntimeError(f"429 for {state.get('padding', '')[:270]}/v1?key={KEY}")
    if state["fate"] == "ask":
        return {"answers": [interrupt("Ready?"), interrupt({"question": f"Call /v1?key={KEY} ?"})]}
    return {}


def caller(saver):
    return StateGraph(Job).add_node(call).add_edge(START, "call").compile(saver)


def start(graph, given, thread_id="t", **configurable):
    with contextlib.suppress(RuntimeError):
        graph.invoke(given, config(thread_id, **configurable))


def stuck(saver, fate):
    start(caller(saver), {"fate": fate}, api_key=KEY)
    if fate == "ask":
        start(caller(saver), Command(resume="first"), api_key=KEY)


def everything_printed(cli, location):
    commands = [("threads",), ("threads", "--group"), ("history", "t"), ("show", "t"), ("search", "/v1")]
    results = [cli(name, location, *rest, *form) for name, *rest in commands for form in ([], ["--json"])]
    assert [result.exit_code for result in results] == [0] * len(results)
    return "".join(result.output for result in results)


def test_everyday_forms_are_masked_and_left_out(cli, database, tmp_path):
    start(caller(database.saver), {"fate": "end"}, model="gpt-4o", **FORMS)
    assert "LEAK" not in everything_printed(cli, database.location)
    assert cli.json("export", database.location, "t", tmp_path / "out.db")["left_out"] == sorted(FORMS)
    assert b"LEAK" not in (tmp_path / "out.db").read_bytes()
    assert cli.json("show", tmp_path / "out.db", "t")["metadata"]["model"] == "gpt-4o"


@pytest.mark.parametrize("fate", ["fail", "ask"])
def test_no_command_shows_it_until_revealed(cli, database, fate):
    stuck(database.saver, fate)
    printed = everything_printed(cli, database.location)
    assert "/v1?key=‹masked›" in printed
    assert KEY not in printed
    assert cli.json("search", database.location, KEY[:6]) == []
    assert f"/v1?key={KEY}" in cli("show", database.location, "t", "--reveal").stdout
    assert KEY in str(cli.json("show", database.location, "t", "--reveal")["tasks"])


@pytest.mark.parametrize("padding", ["", "x" * 70_000], ids=["small", "large"])
def test_it_is_known_from_another_checkpoint(cli, database, tmp_path, padding):
    graph = caller(database.saver)
    start(graph, {"fate": "end", "padding": padding}, api_key=KEY)
    graph.update_state(config(), {"fate": "fail"}, as_node=START)
    start(graph, None)
    assert "api_key" not in database.saver.get_tuple(config()).metadata
    assert cli.json("threads", database.location)[0]["status"] == "failed"
    assert KEY[:3] not in everything_printed(cli, database.location)
    cli.json("export", database.location, "t", tmp_path / "out.db")
    assert KEY.encode() not in (tmp_path / "out.db").read_bytes()


def test_it_is_known_from_the_first_of_many_large_checkpoints(cli, sqlite_database):
    graph = caller(sqlite_database.saver)
    start(graph, {"fate": "end", "padding": "x" * 70_000}, api_key=KEY)
    for fate in ("end", "end", "fail"):
        start(graph, {"fate": fate})
    assert KEY not in cli("threads", sqlite_database.location, "--json").stdout + str(
        cli.json("show", sqlite_database.location, "t")
    )


def test_it_is_known_from_the_environment(cli, sqlite_database, tmp_path, monkeypatch):
    def log_in(_):
        raise RuntimeError("login failed for Zq7xB3dE9xQw")

    start(StateGraph(Job).add_node(log_in).add_edge(START, "log_in").compile(sqlite_database.saver), {"fate": "fail"})
    monkeypatch.chdir(tmp_path)
    assert "Zq7xB3dE9xQw" in cli("report", sqlite_database.location, "t").stdout
    (tmp_path / "langgraph.json").write_text('{"env": ".env"}')
    (tmp_path / ".env").write_text("DB_PASSWORD=Zq7xB3dE9xQw")
    assert "Zq7xB3dE9xQw" not in cli("report", sqlite_database.location, "t").stdout
    monkeypatch.setenv("DB_PASSWORD", "Zq7xB3dE9xQw")
    printed = everything_printed(cli, sqlite_database.location)
    assert "login failed for ‹masked›" in printed and "Zq7xB3dE9xQw" not in printed


def test_it_is_known_from_a_subgraph(cli, database):
    def outer(state):
        return caller(None).invoke(state, {"metadata": {"api_key": KEY}})

    start(StateGraph(Job).add_node(outer).add_edge(START, "outer").compile(database.saver), {"fate": "fail"})
    assert "api_key" not in database.saver.get_tuple(config()).metadata
    printed = everything_printed(cli, database.location)
    assert "/v1?key=‹masked›" in printed
    assert KEY not in printed


def test_no_metadata_is_read_to_list_a_thread_without_an_error_or_a_question(cli, sqlite_database, monkeypatch):
    start(caller(sqlite_database.saver), {"fate": "end"}, api_key=KEY)
    asked = []
    with contextlib.closing(open_store(sqlite_database.location)) as store:
        store_type = type(store.as_stored())
    monkeypatch.setattr(store_type, "run_metadata", lambda _store, thread_ids, **_: asked.extend(thread_ids) or ())
    cli.json("threads", sqlite_database.location)
    with explorer.open(sqlite_database.location) as opened:
        assert opened.history("t").head.status == "done"
    assert asked == []
    stuck(sqlite_database.saver, "fail")
    cli.json("threads", sqlite_database.location)
    assert asked == ["t"]


@pytest.mark.parametrize("fate", ["fail", "ask"])
@pytest.mark.parametrize("way", ["export", "copy", "copy from memory"])
def test_a_copy_lacks_it_and_resumes(cli, database, tmp_path, fate, way):
    saver, out, whole = InMemorySaver() if "memory" in way else database.saver, tmp_path / "out.db", tmp_path / "all.db"
    stuck(saver, fate)
    if way == "export":
        cli.json("export", database.location, "t", out)
        cli.json("export", database.location, "t", whole, "--keep-secrets")
    else:
        copy_to_sqlite(saver, out)
        copy_to_sqlite(saver, whole, keep_secrets=True)
    assert KEY.encode() not in out.read_bytes()
    assert f"/v1?key={KEY}".encode() in whole.read_bytes()
    assert "/v1?key=‹masked›" in cli("show", out, "t", "--reveal").stdout
    with SqliteSaver.from_conn_string(str(out)) as copy:
        if fate == "ask":
            [asked], [original] = (caller(one).get_state(config()).interrupts for one in (copy, saver))
            assert asked.id == original.id
            assert caller(copy).invoke(Command(resume={asked.id: "second"}), config())["answers"] == ["first", "second"]
        else:
            assert caller(copy).invoke(Command(update={"fate": "end"}), config()) == {"fate": "end"}


APP = """
from typing import TypedDict
from langgraph.graph import START, StateGraph
from langgraph.types import interrupt

class Job(TypedDict):
    answer: str

def call(state, config):
    return {"answer": interrupt(f"Call /v1?key={config['configurable']['api_key']} ?")}

builder = StateGraph(Job).add_node(call).add_edge(START, "call")
"""


def test_a_masked_question_can_be_answered_in_place_and_in_an_export(cli, database, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "app.py").write_text(APP)
    runpy.run_path("app.py")["builder"].compile(database.saver).invoke({"answer": ""}, config(api_key=KEY))
    cli.json("export", database.location, "t", "out.db")
    for location, *options in ([database.location], ["out.db", "--config", "api_key=ANOTHER5678"]):
        cli.json("resume", location, "t", "--graph", "app.py:builder", "--answer", "yes", "--yes", *options)
        assert cli.json("show", location, "t")["values"] == {"answer": "yes"}


@pytest.mark.parametrize("fate", ["fail", "ask"])
def test_the_screen_masks_it_until_revealed(database, fate, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    stuck(database.saver, fate)
    masked, revealed = See("/v1?key=‹masked›"), See(f"/v1?key={KEY}")
    script = [masked, See("v reveal"), Miss(KEY), "5", See("__"), Miss(KEY), "7", Miss(KEY)]
    script += ["F", Type("/v1"), "enter", See("1 hit"), Miss(KEY), "escape"]
    script += ["v", revealed, "1", revealed, "5", revealed, "v", Miss(KEY)]
    drive(explorer_on(database.location), *script)


@pytest.mark.parametrize("fate", ["fail", "ask"])
def test_a_secret_that_no_metadata_holds_is_masked_by_its_form(cli, database, tmp_path, fate):
    start(caller(database.saver), {"fate": fate})
    if fate == "ask":
        start(caller(database.saver), Command(resume="first"))
    printed = everything_printed(cli, database.location)
    assert "/v1?key=‹masked›" in printed
    assert KEY not in printed
    assert KEY in cli("show", database.location, "t", "--reveal").stdout
    cli.json("export", database.location, "t", tmp_path / "out.db")
    copy_to_sqlite(database.saver, tmp_path / "copy.db")
    assert KEY.encode() not in (tmp_path / "out.db").read_bytes() + (tmp_path / "copy.db").read_bytes()


def test_a_question_that_is_masked_by_form_can_be_answered(cli, sqlite_database, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    question = repr({"headers": {"Authorization": f"Bearer {KEY}"}, "password": "two words"})
    (tmp_path / "app.py").write_text(re.sub(r"interrupt\(.*\)", f"interrupt({question})", APP))
    runpy.run_path("app.py")["builder"].compile(sqlite_database.saver).invoke({"answer": ""}, config())
    cli.json("export", sqlite_database.location, "t", "out.db")
    assert not re.search(rb"SECRET|two words", (tmp_path / "out.db").read_bytes())
    for location in (sqlite_database.location, "out.db"):
        cli.json("resume", location, "t", "--graph", "app.py:builder", "--answer", "yes", "--yes")
        assert cli.json("show", location, "t")["values"] == {"answer": "yes"}


def test_an_export_keeps_ordinary_config_and_names_what_it_withheld(cli, database, tmp_path):
    ordinary = {"issue_key": "PROJ-1234", "sort_key": "date", "use_auth": True}
    start(caller(database.saver), {"fate": "end"}, openai_key=KEY, password="otter", **ordinary)
    cli.json("export", database.location, "t", tmp_path / "out.db")
    cli.json("export", tmp_path / "out.db", "t", tmp_path / "again.db")
    copy_to_sqlite(database.saver, tmp_path / "copy.db")
    for name in ("out.db", "again.db", "copy.db"):
        metadata = cli.json("show", tmp_path / name, "t")["metadata"]
        assert metadata.items() >= {**ordinary, "explorer_withheld": "openai_key,password"}.items()
