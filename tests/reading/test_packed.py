"""Past a number of threads, lists are packed. Nothing else may change."""

import pickle
import random
from operator import itemgetter
from pathlib import Path

import pytest

from explorer.storage import packed as packing
from explorer.storage.packed import Packed, grouped, packed, packed_sorted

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


def test_commands_print_the_same(cli, postgres_database, monkeypatch):
    cli.json("export", ZOO, "--all", postgres_database.location)
    commands = [
        ["threads"],
        ["threads", "--titles"],
        ["threads", "--group", "--titles"],
        ["threads", "--status", "done", "--limit", "7"],
        ["doctor"],
        ["stats", "--status", "done"],
        ["search", "a"],
    ]

    def printed():
        return [cli.json(command, postgres_database.location, *rest) for command, *rest in commands]

    plain = printed()
    pack_early(monkeypatch)
    monkeypatch.setattr("explorer.cli.output._PAGE", 4)
    monkeypatch.setattr("explorer.history.choosing._LARGEST_PAGE", 4)
    assert printed() == plain
