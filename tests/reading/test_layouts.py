"""The tables of 2024 and of LangGraph.js. No current release writes these, so the rows are written out here."""

import json
import pickle
import sqlite3
import uuid

import pytest

FIRST, SECOND = "1ef435a8-0000-6000-8000-000000000000", "1ef435a8-0001-6000-8000-000000000000"


def make(path, schema, **tables):
    with sqlite3.connect(path) as connection:
        connection.executescript(schema)
        for table, rows in tables.items():
            for row in rows:
                cells = [json.dumps(cell) if isinstance(cell, dict | list) else cell for cell in row]
                connection.execute(f"INSERT INTO {table} VALUES ({','.join('?' * len(row))})", cells)
    connection.close()
    return path


def message(kind, **fields):
    return {"lc": 1, "type": "constructor", "id": ["langchain_core", "messages", kind], "kwargs": fields}


OLDEST = "CREATE TABLE checkpoints (thread_id, thread_ts, parent_ts, checkpoint BLOB, metadata BLOB);"


def test_timestamps_as_ids_and_no_writes_table(tmp_path, cli):
    first, second = "2024-06-04T19:26:19+00:00", "2024-06-04T19:26:21+00:00"
    before = {
        "v": 1,
        "ts": first,
        "channel_values": {"ask": "ask", "messages": [message("HumanMessage", content="hi")]},
        "channel_versions": {"__start__": 1, "ask": 2, "reply": 0},
        "versions_seen": {"ask": {"start:ask": 1}, "reply": {"ask": 0}},
    }
    after = {**before, "ts": second, "channel_values": {"reply": "reply"}}
    after["versions_seen"] = {"ask": {"start:ask": 1}, "reply": {"ask": 2}}
    rows = [
        ("t", first, None, before, {"source": "loop", "step": 1}),
        ("t", second, first, after, {"source": "loop", "step": 2}),
    ]
    path = make(tmp_path / "old.db", OLDEST, checkpoints=rows)

    assert [(e["next"], e["ran"], e["seconds"]) for e in cli.json("history", path, "t")] == [
        (None, ["reply"], 2.0),
        (["reply"], [], None),
    ]
    assert cli.json("show", path, "t", first)["values"] == {
        "messages": [{"$type": "langchain_core.messages.HumanMessage", "content": "hi"}]
    }


def test_an_untyped_pickle_is_labelled_and_not_loaded(tmp_path, cli):
    class Trap:
        def __reduce__(self):
            return open, (str(tmp_path / "sprung"), "w")

    blob = pickle.dumps(Trap())
    path = make(tmp_path / "old.db", OLDEST, checkpoints=[("t", FIRST, None, blob, blob)])
    assert cli.json("show", path, "t")["problem"] == "‹pickled: never loaded›"
    assert not (tmp_path / "sprung").exists()


@pytest.fixture
def javascript(tmp_path):
    def task_id(name, kind, cause):
        return str(uuid.uuid5(uuid.UUID(SECOND), json.dumps([name, "1", name, kind, cause], separators=(",", ":"))))

    checkpoint = {
        "v": 4,
        "ts": "2025-12-03T09:46:50.758Z",
        "channel_values": {
            "messages": [message("AIMessageChunk", content="哈哈 \ud83d", id="m")],
            "tags": {"lc": 2, "type": "constructor", "id": ["Set"], "args": [["b", "a"]], "kwargs": {}},
            "gone": {"lc": 2, "type": "undefined"},
            "branch:to:chat": None,
            "join:x+y:meet": ["x"],
            "__pregel_tasks": [[], [{"lg_name": "Send", "node": "tool", "args": {"n": 1}}]],
        },
        "channel_versions": {"__start__": 2, "branch:to:chat": 2, "join:x+y:meet": 2},
        "versions_seen": {"__start__": {"__start__": 1}},
    }
    schema = """
        CREATE TABLE checkpoints (thread_id, checkpoint_ns, checkpoint_id, parent_checkpoint_id,
            type, checkpoint, metadata);
        CREATE TABLE writes (thread_id, checkpoint_ns, checkpoint_id, task_id, idx, channel, type, value);
        CREATE TABLE sessions (id);
    """
    error = {"name": "TypeError", "message": "x is undefined"}
    writes = [
        ("t", "", SECOND, task_id("chat", "__pregel_pull", ["branch:to:chat"]), 0, "__error__", "json", error),
        ("t", "", SECOND, task_id("tool", "__pregel_push", "0"), 0, "messages", "json", []),
    ]
    rows = [("t", "", SECOND, FIRST, "json", checkpoint, {"source": "loop", "step": 0})]
    return make(tmp_path / "js.db", schema, checkpoints=rows, writes=writes)


def test_javascript_tasks_find_their_rows(javascript, cli):
    [head] = cli.json("history", javascript, "t")
    assert [(t["name"], t["status"], t["error"]) for t in head["tasks"]] == [
        ("tool", "done", None),
        ("chat", "failed", "TypeError: x is undefined"),
    ]


def test_javascript_values(javascript, cli):
    shown = cli.json("show", javascript, "t")
    assert shown["values"]["messages"][0]["content"] == "哈哈 ?"
    assert (shown["values"]["tags"], shown["values"]["gone"], shown["tasks"][0]["input"]) == (
        ["a", "b"],
        None,
        {"n": 1},
    )
    assert [hit["path"] for hit in cli.json("search", javascript, "哈哈")] == ["messages[0].content"]
