import os

import pytest

import explorer
from explorer.api import parallel
from explorer.display.sizes import size_nodes
from explorer.housekeeping.prune import prunable
from explorer.housekeeping.size import measure_size
from tests.housekeeping.graphs import run, worker


@pytest.fixture
def filled(database):
    """Random bytes do not compress, so their size is known on both stores."""
    run(worker(database.saver, 4, os.urandom(10_000)), "large")
    run(worker(database.saver), "[red]\x1b", title="a title", fail=True)
    return database


def test_the_bytes_add_up_by_thread_and_by_key(cli, filled):
    report = cli.json("size", filled.location)
    assert [thread["thread_id"] for thread in report["threads"]] == ["large", "[red]\x1b"]
    assert [key["key"] for key in report["keys"]][:1] == ["log"]
    assert {key["key"] for key in report["keys"]} == {"log", "brief", "title", "fail"}
    assert report["keys"][0]["in_checkpoints"] == pytest.approx(100_000, rel=0.01)
    assert report["keys"][0]["in_writes"] == pytest.approx(40_000, rel=0.01)
    assert sum(key["bytes"] for key in report["keys"]) + report["other_bytes"] == report["bytes"]
    assert 0 < report["other_bytes"] < 15_000
    assert sum(thread["bytes"] for thread in report["threads"]) == report["bytes"] < report["disk_bytes"]


def test_it_foretells_what_a_prune_frees(cli, filled):
    before = cli.json("size", filled.location)
    for _ in range(2):  # on Postgres, old values go with the second
        cli.json("prune", filled.location, "--older-than", "0", "--yes")
    freed = before["bytes"] - cli.json("size", filled.location)["bytes"]
    assert before["prune"][0] == {"older_than": "30d", "threads": 0, "bytes": 0}
    assert before["prune"][-1] == {"older_than": "0s", "threads": 1, "bytes": freed}
    assert freed > 100_000


def test_bars_and_names_are_printed_as_text(cli, filled, store):
    output = cli("size", filled.location).stdout
    assert "████████████████ ✓ large" in output
    assert "✗ [red]␛" in output
    assert "and 1 more" in cli("size", filled.location, "--top", 1).stdout
    assert [node.value for node in size_nodes(measure_size(store))[-1].children(80)] == ["large", "[red]\x1b"]


def test_progress_can_cancel(filled, store):
    def cancel(_done, total):
        raise InterruptedError(total)

    with pytest.raises(InterruptedError, match="9"):
        measure_size(store, cancel)


def test_several_processes_agree_with_one(filled, monkeypatch):
    for number in range(6):
        run(worker(filled.saver, number + 1), str(number))
    with explorer.open(filled.location) as db:
        alone, told = db.size(), []
        monkeypatch.setattr(prunable, "_CHECKPOINTS_AT_ONCE", 1)
        monkeypatch.setattr(parallel, "PROCESSES", 2)
        spread = db.size(lambda done, _: told.append(done))
    assert (spread.threads, spread.keys, spread.prune) == (alone.threads, alone.keys, alone.prune)
    assert len(told) == len(set(told)) == 8


def test_an_empty_database(cli, database):
    assert cli("size", database.location).stdout.startswith("0 B in 0 threads")
    assert "Nothing to prune" in cli("prune", database.location, "--older-than", "1d").stderr
