"""The tests that `capture` writes, each run by a real pytest."""

import asyncio
import base64
import json
import os
import shutil
import sqlite3
import sysconfig
import threading
from contextlib import closing
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest
from langgraph.store.sqlite import SqliteStore
from langgraph.types import Command
from pydantic import SecretStr

import explorer
from tests.support.releases import python_of

ROOT = Path(__file__).parents[2]
FIX = '{"tea": 3}', '{"tea": 3, "gin": 9}'


def texts(captured):
    return captured.test.read_text() + captured.data.read_text()


def test_a_failed_step_goes_from_red_to_green(any_project, tmp_path):
    captured = any_project.record("shop", "gin").capture()
    assert (captured.tasks, captured.missing, any_project.effects()) == ((("tools", "failed"),), (), [])
    assert str(tmp_path) not in texts(captured)
    assert any_project.failure() == "KeyError: 'gin'"
    any_project.edit(*FIX)
    any_project.passes(folder=shutil.copytree(any_project.folder, tmp_path / "elsewhere") / "tests")


def test_an_error_that_the_model_was_told_counts_as_a_failure(project):
    project.record("lenient_shop", "gin").capture("tools")
    assert "KeyError('gin')" in project.failure()
    project.edit(*FIX)
    project.passes()


def test_a_good_step_holds_its_output_and_its_route(project):
    project.record("shop", "tea").capture("think", name="think")
    project.capture("tools", name="tools")
    project.capture("tools", name="recorded", tools="recorded")
    project.passes()
    assert project.effects() == ["price"]
    project.edit('"tea": 3', '"tea": 4')
    project.edit('"tools" if state', '"tools" if not state')
    failure = project.failure()
    assert "tools has changed (- recorded, + now):\nmessages[0].content\n- 3 euros\n+ 4 euros" in failure
    assert "assert [] == ['tools']" in failure


def test_a_renamed_node_does_not_pass(project):
    project.record("raising", {"data": "no"}).capture()
    project.edit("def fail(", "def renamed(")
    project.edit("line(fail)", "line(renamed)")
    assert "does not run fail" in project.failure()


def test_a_question_is_held_or_answered(project):
    assert project.record("asking", {"data": 0}).capture(name="waits").tasks == (("approve", "asked"),)
    project.record("asking", Command(resume="yes")).capture("approve", name="answered")
    project.passes()
    project.edit('"Pay?"})', '"Pay now?"}).upper()')
    failure = project.failure()
    assert "questions[0].question\n- Pay?\n+ Pay now?" in failure
    assert "data\n- yes\n+ YES" in failure


def test_one_of_several_tasks(project):
    # In parallel, the failure could end the run before the good task's result is stored.
    project.record("fanning", {"data": ["tea", "gin"]}, max_concurrency=1)
    with explorer.open(project.database.location) as db:
        good = db.history("t").head.tasks[0].id
    assert project.capture(task=good).tasks == (("look", "finished"),)
    project.passes()
    project.capture(name="both")
    assert project.failure() == "KeyError: 'gin'"
    project.edit(*FIX)
    project.passes()


@pytest.mark.parametrize("graph", ["nested", "deep"])
def test_a_step_inside_a_subagent(project, graph):
    project.record(graph, "gin").capture("tools", inside=True, name="inside")
    project.capture("think" if graph == "nested" else "model", inside=True, name="model")
    assert project.failure() == "KeyError: 'gin'"
    project.edit(*FIX)
    project.passes()
    assert project.effects() == ["price", "price"]


@pytest.mark.parametrize("graph", ["nested", "deep"])
def test_a_step_whose_subagent_failed_goes_from_red_to_green(project, graph):
    project.record(graph, "gin").capture()
    assert project.failure() == "KeyError: 'gin'"
    project.edit(*FIX)
    project.passes()
    assert project.effects() == ["price", "price"]


def test_a_subagent_that_never_reaches_its_failure_is_not_mended(project):
    project.record("nested", "gin").capture()
    project.edit('return {"messages": [Model()', 'Model().invoke("Hi")\n    return {"messages": [Model()')
    assert "No reply is on record" in project.failure()


def test_given_replies_reach_a_subagents_later_steps(project):
    project.record("deep", "gin").capture()
    project.edit(*FIX)
    project.edit("STEP.run(", 'result = STEP.run(replies=["Dear"],', "tests/test_step.py")
    project.edit("# `run` raises", 'assert result.output["messages"][0].text == "Dear"  #', "tests/test_step.py")
    project.passes()


def test_a_sibling_that_a_failure_cut_short_is_left_out(project):
    from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver

    async def record():
        async with AsyncSqliteSaver.from_conn_string(project.database.location) as saver:
            graph = project.module.racing().compile(checkpointer=saver)
            with pytest.raises(KeyError):
                await graph.ainvoke({"data": "gin"}, {"configurable": {"thread_id": "t"}})

    asyncio.run(record())
    assert project.capture(graph="shop.py:racing").tasks == (("look", "failed"),)
    assert project.failure() == "KeyError: 'gin'"
    project.edit(*FIX)
    project.passes()


def test_a_whole_subagent_runs_on_its_recorded_replies(project):
    project.record("deep", "tea").capture("tools")
    project.passes()
    assert project.effects() == ["price"]


def test_a_hand_off(project):
    project.record("handing_over", {"data": 0}).capture("leave", inside=True)
    project.passes()
    project.edit('"handed"', '"dropped"')
    assert "- handed\n+ dropped" in project.failure()


def test_an_async_graph_with_a_config_a_context_and_a_store(project):
    from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver
    from langgraph.store.memory import InMemoryStore

    location, memory = project.database.location, InMemoryStore()
    with closing(sqlite3.connect(location, isolation_level=None)) as connection:
        stored = SqliteStore(connection)
        stored.setup()
        for store in (stored, memory):
            store.put(("likes", "ann"), "drink", {"name": "tea"})
            store.put(("likes", "bob"), "drink", {"name": "absinthe"})

    async def record():
        async with AsyncSqliteSaver.from_conn_string(location) as saver:
            graph = project.module.remembering().compile(saver, store=memory)
            config = {"configurable": {"thread_id": "t", "greeting": "Have"}}
            await graph.ainvoke({"data": ""}, config, context=project.module.Shopper("ann"))

    asyncio.run(record())
    captured = project.capture("greet", graph="shop:remembering", context={"user": "ann"})
    assert "absinthe" not in texts(captured)
    Path(location).unlink()
    project.passes()
    project.edit('"name": "tea"', '"name": "milk"', captured.data)
    assert "- Have tea\n+ Have milk" in project.failure()


def test_a_store_that_a_node_imports_is_replaced_too(project):
    with SqliteStore.from_conn_string("memory.db") as store:
        store.setup()
        store.put(("notes",), "first", {"text": "hi"})
    project.record("with_own_store", {"data": 0}).capture("recall")
    Path("memory.db").unlink()
    project.passes()


def test_a_late_step_of_a_delta_channel_is_small(project):
    project.record("counting", {"seen": []})
    with explorer.open(project.database.location) as db:
        captured = db.thread("t").capture(list(db.history("t"))[3], to="test_late.py", graph=project.graph)
    assert captured.data.stat().st_size < 8000
    project.passes()


def test_stored_objects_come_back_as_they_were(project):
    project.record("describing", {"data": project.module.odd_values()}).capture("describe")
    project.passes()


def test_secrets_and_paths_are_left_out(project, monkeypatch, tmp_path):
    secrets = ["Zq7xB3dE9xQw", "Hunter2Hunter2", "Wr4pPed0Value", "Fr0mTheSh3ll99", "sk-" + "a1B2" * 8]
    monkeypatch.setenv("SHOP_TOKEN", secrets[3])
    said = " ".join(secrets)
    data = {"password": secrets[1], "wrapped": SecretStr(secrets[2]), "said": said, "raw": said.encode()}
    data["file"] = str(project.folder / "notes.md")
    captured = project.record("echoing", {"data": data}, api_key=secrets[0]).capture("echo")
    raw = base64.b64decode(json.loads(captured.data.read_text())["checkpoints"][0]["state"]["data"]["raw"]["$bytes"])
    assert [each for each in (*secrets, str(tmp_path)) if each in texts(captured) + raw.decode()] == []
    assert "‹project›/notes.md" in texts(captured)
    project.passes()
    monkeypatch.delenv("SHOP_TOKEN")
    project.passes(folder=shutil.copytree(project.folder, tmp_path / "elsewhere"))


def test_stored_text_stays_text(project):
    text = '"""\'\\\n\r\x1b[2Jimport os; os.mkdir("ran")\u2028'
    captured = project.record("raising", {"data": text}).capture(config={text: [text, None]})
    assert all(line.isprintable() for line in captured.test.read_text().split("\n"))
    assert "ValueError" in project.failure()
    assert not (project.folder / "ran").exists()


@pytest.fixture
def provider(monkeypatch):
    """The requests that a mock of OpenAI's API gets."""
    requests = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            requests.append(self.rfile.read(int(self.headers["Content-Length"])))
            choice = {"index": 0, "finish_reason": "stop", "message": {"role": "assistant", "content": "Hello."}}
            self.send_response(200)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(json.dumps({"id": "chatcmpl-1", "model": "gpt-mock", "choices": [choice]}).encode())

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        monkeypatch.setenv("MOCK_URL", f"http://127.0.0.1:{server.server_port}/v1")
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        yield requests
        server.shutdown()


def test_no_live_call_is_made_and_no_key_is_needed(project, provider, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "Mock0Key1For2Tests")
    captured = project.record("with_openai", "hi").capture("chat")
    monkeypatch.delenv("OPENAI_API_KEY")
    project.passes()
    call = 'return {"messages": [model.invoke('
    project.edit(call, f'model.invoke("one more")\n        {call}')
    assert "No reply is on record for this model call of chat" in project.failure()
    project.edit("tools=", 'replies=["Hello."], tools=', captured.test)
    assert "response_metadata" in project.failure()  # the given reply was taken, and is not the provider's
    project.edit('model.invoke("one more")', 'model.client.create(model="gpt-mock", messages=[])')
    assert "would connect to 127.0.0.1" in project.failure()
    project.edit('"OPENAI_API_KEY"', '"OTHER"', captured.data)
    assert "set any value in the test or in CI" in project.failure()
    assert len(provider) == 1


def test_other_tests_of_the_project_are_not_disturbed(project):
    project.record("shop", "tea").capture("think", name="a")
    (project.folder / "tests/test_b.py").write_text(
        "import socket\n"
        "from langgraph.store.sqlite import SqliteStore\n"
        "def test_later():\n"
        "    import shop\n"
        "    with SqliteStore.from_conn_string('own.db') as store:\n"
        "        store.setup()\n"
        "        store.put(('a',), 'b', {'c': 1})\n"
        "        assert store.get(('a',), 'b')\n"
        "    assert shop.shop().compile().invoke({'messages': ['tea']})['messages'][-1].text == 'It is 3 euros'\n"
        "    assert socket.getaddrinfo.__module__ == 'socket'\n"
    )
    project.passes()


def on_release(release):
    """That environment's LangGraph comes first, and the explorer and pytest are taken from ours."""
    python = python_of(release)
    own = next(Path(python).parents[1].glob("lib/*/site-packages"))
    return {"python": python, "PYTHONPATH": os.pathsep.join(map(str, (own, ROOT, sysconfig.get_path("purelib"))))}


def test_on_an_earlier_release(project):
    captured = project.record("shop", "gin").capture(python=python_of("1.0.5"))
    assert captured.missing == ("forge-explorer", "pytest")
    project.capture("think", name="think", python=python_of("1.0.5"))
    assert project.failure(**on_release("1.0.5")) == "KeyError: 'gin'"
    project.edit(*FIX)
    project.passes(**on_release("1.0.5"))


@pytest.mark.parametrize("release", [None, "1.0.5"])
def test_version_1_is_still_read(project, release):
    """Never capture these files anew: they show that users' tests go on working."""
    (project.folder / "tests").mkdir()
    for path in (ROOT / "tests/data/captured-1").iterdir():
        shutil.copy(path, project.folder / "tests" / path.name.removesuffix(".txt"))
    options = on_release(release) if release else {}
    assert project.failure(**options) == "KeyError: 'gin'"
    project.edit(*FIX)
    project.passes(**options)


def test_a_later_version_is_refused(project):
    project.edit('"version": 1', '"version": 99', project.record("shop", "gin").capture().data)
    assert "needs a newer forge-explorer" in project.failure()
