"""Threads recorded under five LangGraph releases, against the answers that each release gave."""

import json
from pathlib import Path

import pytest

ZOO = sorted((Path(__file__).parents[1] / "data" / "zoo").glob("*.db"))


@pytest.mark.parametrize("path", ZOO, ids=lambda path: path.stem)
def test_every_thread_reads_as_its_release_read_it(cli, path):
    expected = json.loads(path.with_suffix(".json").read_text("utf-8"))
    stores_no_edges = "-0.2." in path.name
    statuses = {thread["thread_id"]: thread["status"] for thread in cli.json("threads", path)}
    assert statuses.keys() == expected.keys()
    for thread_id, thread in expected.items():
        assert statuses[thread_id] in (thread["status"], stores_no_edges and "unknown"), thread_id
        went_on = {entry["parent_checkpoint_id"] for entry in thread["history"] if entry["source"] == "loop"}
        for wanted, found in zip(thread["history"], cli.json("history", path, thread_id), strict=True):
            keys = ("checkpoint_id", "parent_checkpoint_id", "step", "source")
            assert [found[key] for key in keys] == [wanted[key] for key in keys]
            if found["next"] is None:
                assert thread["graph"] == "functional" or (stores_no_edges and found["checkpoint_id"] not in went_on)
                continue
            assert sorted(found["next"]) == sorted(wanted["next"]), thread_id
            tasks = [{**task, "interrupts": [i["value"] for i in task["interrupts"]]} for task in found["tasks"]]
            keys = ("name", "error", "interrupts", *(() if stores_no_edges else ("id",)))
            assert sorted(repr([t[key] for key in keys]) for t in tasks) == sorted(
                repr([t[key] for key in keys]) for t in wanted["tasks"]
            ), thread_id
        head, values = thread["history"][0], cli.json("show", path, thread_id)["values"]
        assert values.get("log") == head.get("log"), thread_id
        assert [message["content"] for message in values.get("messages", [])] == head.get("messages", [])


def test_the_zoo_is_there():
    assert len(ZOO) == 5


def test_a_file_without_stored_edges_says_unknown_instead_of_done(cli):
    [thread] = (t for t in cli.json("threads", ZOO[0]) if t["thread_id"] == "breakpoint")
    assert (thread["status"], thread["next"]) == ("unknown", None)
