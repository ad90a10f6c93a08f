import asyncio
from typing import Annotated, TypedDict

import pytest
from langgraph.channels.transcript import TranscriptChannel
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.serde.encrypted import EncryptedSerializer
from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver
from langgraph.graph import START, StateGraph
from langgraph.types import Command

from explorer.errors import Refusal
from explorer.housekeeping.savers import copy_to_sqlite
from tests.housekeeping.graphs import run, worker
from tests.support import zoo_graphs as zoo
from tests.support.databases import config


@pytest.fixture(params=["memory", "postgres"])
def saver(request):
    return InMemorySaver() if request.param == "memory" else request.getfixturevalue("postgres_database").saver


def test_every_thread_is_copied_with_its_subgraphs_and_pending_writes(cli, saver, tmp_path):
    path = tmp_path / "copy.db"
    zoo.nested(saver).invoke({"log": []}, config("asks", api_key="sk-hidden"))
    run(worker(saver, 20), "long")
    run(worker(saver), "fails", fail=True)
    assert copy_to_sqlite(saver, path) == len(list(saver.list(None)))
    assert list(tmp_path.iterdir()) == [path]
    assert b"sk-hidden" not in path.read_bytes()
    statuses = {thread["thread_id"]: thread["status"] for thread in cli.json("threads", path)}
    assert statuses == {"asks": "interrupted", "long": "done", "fails": "failed"}
    with SqliteSaver.from_conn_string(str(path)) as copy:
        for name in ("long", "fails"):
            assert [*worker(copy).get_state_history(config(name))] == [*worker(saver).get_state_history(config(name))]
        answers = [zoo.nested(one).invoke(Command(resume="yes"), config("asks")) for one in (copy, saver)]
        assert answers[0] == answers[1]


def test_a_failed_router_is_still_failed_in_the_copy(cli, saver, tmp_path):
    def route(_):
        raise ValueError("no route")

    builder = StateGraph(dict).add_node("decide", lambda state: state).add_edge(START, "decide")
    with pytest.raises(ValueError, match="no route"):
        builder.add_conditional_edges("decide", route).compile(saver).invoke({"n": 1}, config())
    copy_to_sqlite(saver, tmp_path / "copy.db")
    [thread] = cli.json("threads", tmp_path / "copy.db")
    assert (thread["status"], thread["error"]) == ("failed", "ValueError('no route')")


def test_chosen_threads_and_refusals(cli, saver, tmp_path):
    for name in ("one", "two"):
        run(worker(saver), name)
    with pytest.raises(Refusal, match="no thread 'three'"):
        copy_to_sqlite(saver, tmp_path / "copy.db", ["one", "three"])
    assert list(tmp_path.iterdir()) == []
    copy_to_sqlite(saver, tmp_path / "copy.db", ["two"])
    with pytest.raises(Refusal, match="already exists"):
        copy_to_sqlite(saver, tmp_path / "copy.db")
    assert [thread["thread_id"] for thread in cli.json("threads", tmp_path / "copy.db")] == ["two"]


def test_objects_that_the_saver_may_not_load_keep_their_class(cli, tmp_path):
    saver = InMemorySaver(serde=JsonPlusSerializer(allowed_msgpack_modules=None))
    zoo.typed(saver).invoke({"log": []}, config())
    copy_to_sqlite(saver, tmp_path / "copy.db")
    assert cli.json("show", tmp_path / "copy.db", "t")["values"]["plan"]["$type"].endswith(".Plan")


def test_a_transcript_becomes_its_messages(cli, tmp_path):
    class Chat(TypedDict):
        messages: Annotated[list, TranscriptChannel(list)]

    builder = StateGraph(Chat).add_node("reply", lambda _: {"messages": [("ai", "Hello")]}).add_edge(START, "reply")
    saver = InMemorySaver()
    builder.compile(saver).invoke({"messages": [("user", "Hi")]}, config())
    copy_to_sqlite(saver, tmp_path / "copy.db")
    assert [m["content"] for m in cli.json("show", tmp_path / "copy.db", "t")["values"]["messages"]] == ["Hi", "Hello"]


class Reversing:
    def encrypt(self, plaintext):
        return "reversed", plaintext[::-1]

    def decrypt(self, _name, ciphertext):
        return ciphertext[::-1]


def test_what_is_encrypted_stays_so_unless_asked(cli, tmp_path):
    saver = InMemorySaver(serde=EncryptedSerializer(Reversing()))
    run(worker(saver))
    copy_to_sqlite(saver, tmp_path / "sealed.db")
    assert b"the brief" not in (tmp_path / "sealed.db").read_bytes()
    copy_to_sqlite(saver, tmp_path / "open.db", decrypt=True)
    assert cli.json("show", tmp_path / "open.db", "t")["values"]["brief"] == ["the brief"]


def test_an_async_saver(cli, tmp_path):
    async def application():
        async with AsyncSqliteSaver.from_conn_string(":memory:") as saver:
            await zoo.approval(saver).ainvoke({"log": []}, config())
            await asyncio.to_thread(copy_to_sqlite, saver, tmp_path / "copy.db")

    asyncio.run(application())
    assert cli.json("threads", tmp_path / "copy.db")[0]["status"] == "interrupted"
