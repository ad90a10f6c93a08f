"""Our timeline against `get_state_history`, on graphs that nobody wrote by hand. RANDOM_GRAPHS asks for more."""

import os

import pytest

from tests.support import random_graphs
from tests.support.databases import config

SEEDS = int(os.environ.get("RANDOM_GRAPHS", "60"))
GROUPS = 4


def theirs(snapshot, has_rows):
    # A task's id also hashes joins that nothing has written, so without rows the file may not determine it.
    tasks = [
        (t.name, t.id if t.id in has_rows else None, t.error and str(t.error), [[i.id, i.value] for i in t.interrupts])
        for t in snapshot.tasks
    ]
    return {
        "id": snapshot.config["configurable"]["checkpoint_id"],
        "parent": snapshot.parent_config and snapshot.parent_config["configurable"]["checkpoint_id"],
        "step": (snapshot.metadata["step"], snapshot.metadata["source"], snapshot.created_at),
        "next": sorted(snapshot.next),
        "tasks": sorted(tasks, key=repr),
    }


def ours(entry, has_rows):
    tasks = [
        (t["name"], t["id"] if t["id"] in has_rows else None, t["error"], [[*i.values()] for i in t["interrupts"]])
        for t in entry["tasks"]
    ]
    return {
        "id": entry["checkpoint_id"],
        "parent": entry["parent_checkpoint_id"],
        "step": (entry["step"], entry["source"], entry["created_at"]),
        "next": entry["next"] if entry["next"] is None else sorted(entry["next"]),
        "tasks": sorted(tasks, key=repr),
    }


@pytest.mark.parametrize("group", range(GROUPS))
def test_timeline_equals_get_state_history(database, cli, group):
    for seed in range(group, SEEDS, GROUPS):
        thread = config(f"seed {seed}")
        graph = random_graphs.run(seed, database.saver, thread)
        snapshots = list(graph.get_state_history(thread))
        has_rows = {write[0] for saved in database.saver.list(thread) for write in saved.pending_writes}

        history = cli.json("history", database.location, f"seed {seed}")
        assert [ours(e, has_rows) for e in history] == [theirs(s, has_rows) for s in snapshots], seed
        shown = cli.json("show", database.location, f"seed {seed}")
        assert shown["values"].get("log", []) == snapshots[0].values["log"], seed
        listed = cli.json("threads", database.location)[0]
        assert listed["thread_id"] == f"seed {seed}"
        if listed["next"] is not None or snapshots[0].next != ("__start__",):  # input alone does not name its reader
            assert sorted(listed["next"]) == sorted(graph.get_state(thread).next), seed
        assert (listed["status"] == "done") == (not snapshots[0].next), seed
