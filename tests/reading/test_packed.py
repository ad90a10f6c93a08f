"""Past a number of threads, lists are packed. Nothing else may change."""

import pickle
import random
import sys
from functools import partial
from operator import itemgetter
from pathlib import Path

import pytest

import explorer
from explorer.storage import packed as packing
from explorer.storage.packed import Packed, grouped, packed, packed_sorted
from tests.support import zoo_graphs as zoo
from tests.support.databases import config

ZOO = Path(__file__).parents[1] / "data" / "zoo" / "langgraph-1.3.6.db"
Pair = tuple[int, str]


def pack_early(monkeypatch, loose=5, page=3):
    monkeypatch.setattr(packing, "LOOSE", loose)
    monkeypatch.setattr(packing, "PAGE", page)


@pytest.mark.parametrize("count", [0, 4, 5, 6, 9, 100])
def test_packed_records_read_like_a_list(monkeypatch, count):
    pack_early(monkeypatch)
    records = [(random.Random(n).randrange(7), f"é{n}") for n in range(count)]
    held = packed(iter(records), Pair)
    assert isinstance(held, Packed) == (count > 5)
    assert list(held) == records == [held[n] for n in range(-count, 0)]
    assert list(pickle.loads(pickle.dumps(held[2:50][::-2]))) == records[2:50][::-2]
    assert list(packed_sorted(iter(records), Pair, itemgetter(0))) == sorted(records, key=itemgetter(0))
    assert grouped(held, itemgetter(0)) == grouped(records, itemgetter(0))


def test_commands_print_the_same(cli, postgres_database, monkeypatch, tmp_path):
    cli.json("export", ZOO, "--all", postgres_database.location)
    commands = [
        ["threads"],
        ["threads", "--titles"],
        ["threads", "--group", "--titles"],
        ["threads", "--status", "done", "--limit", "7"],
        ["doctor"],
        ["stats", "--status", "done"],
        ["search", "a"],
        ["size"],
        ["prune", "--keep", "1", "--dry-run"],
        ["delete", "--status", "done", "--dry-run"],
        ["export", "--all", tmp_path / "out.db", "--dry-run"],
    ]

    def printed():
        return [cli.json(command, postgres_database.location, *rest) for command, *rest in commands]

    plain = printed()
    pack_early(monkeypatch)
    monkeypatch.setattr("explorer.cli.output._PAGE", 4)
    monkeypatch.setattr("explorer.history.choosing._LARGEST_PAGE", 4)
    monkeypatch.setattr("explorer.analysis.stats.digests._LOOSE", 7)
    assert printed() == plain


def test_a_packed_plan_does_what_it_says(cli, postgres_database, monkeypatch):
    location = postgres_database.location
    pack_early(monkeypatch)
    cli.json("export", ZOO, "--all", location)
    before = cli.json("threads", location)
    pruned = cli.json("prune", location, "--older-than", "0", "--yes")
    assert pruned["pruned"]["checkpoints"] == pruned["plan"]["checkpoints"] > 0
    assert pruned["pruned"]["threads"] == len(pruned["plan"]["threads"]) > 5
    cli.json("delete", location, "--status", "done", "--yes")
    assert cli.json("threads", location) == [thread for thread in before if thread["status"] != "done"]


def test_a_check_in_parts_gives_the_same_verdicts(sqlite_database, monkeypatch):
    for number in range(4):
        zoo.approval(sqlite_database.saver).invoke({"log": []}, config(f"asks {number}"))
        zoo.linear(sqlite_database.saver).invoke({"log": []}, config(f"ends {number}"))
    with explorer.open(sqlite_database.location) as db:
        check = partial(db.check, graph=f"{zoo.__file__}:linear", python=sys.executable)
        whole = check()
        pack_early(monkeypatch)
        monkeypatch.setattr("explorer.runner.checking._THREADS_AT_ONCE", 3)
        assert check() == whole
    assert len({verdict.verdict for verdict in whole}) == 2
