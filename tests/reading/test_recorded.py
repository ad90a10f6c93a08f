"""Threads of random and hand-made graphs, written by releases that are not installed.

Beside each file is what `get_state_history` said of each checkpoint's tasks: name, error and questions. A thread that
was continued by a later release has the names alone, as that release no longer finds the earlier one's rows.
"""

import json
from pathlib import Path

import pytest

RECORDED = Path(__file__).parent / "recorded"


@pytest.mark.parametrize("release", ["0.2.76", "0.2.76-functional", "0.3.21", "0.2.76-then-1.3.6", "js-1.7.5"])
def test_tasks_are_those_that_the_release_reported(cli, release):
    for thread_id, wanted in json.loads((RECORDED / f"{release}.json").read_text("utf-8")).items():
        history = cli.json("history", RECORDED / f"{release}.db", thread_id)
        went_on = {entry["parent_checkpoint_id"] for entry in history if entry["source"] == "loop"}
        assert [entry["checkpoint_id"] for entry in history] == list(wanted)
        for entry in history:
            if entry["next"] is None:
                assert release.startswith("0.")
                assert entry["checkpoint_id"] not in went_on or entry["pending_edits"]
                continue
            tasks = [[t["name"], t["error"], [i["value"] for i in t["interrupts"]]] for t in entry["tasks"]]
            found = [task[:1] if "then" in release else task for task in tasks]
            assert sorted(found, key=repr) == sorted(wanted[entry["checkpoint_id"]], key=repr), thread_id


def test_an_empty_deferred_channel_in_javascript_is_not_work_left(cli):
    [thread] = (t for t in cli.json("threads", RECORDED / "js-1.7.5.db") if t["thread_id"] == "8")
    assert (thread["status"], thread["next"]) == ("done", [])
