"""The quick passes over bare blobs give what reading each row gives."""

import sqlite3
import sys
import unicodedata
from contextlib import closing
from pathlib import Path

import msgspec
import pytest
from langchain_core.messages import HumanMessage

import explorer
from explorer.analysis import search_sieve
from explorer.analysis.search_sieve import worth_searching
from explorer.storage.sqlite.store import SqliteStore
from explorer.values.finding import FOLDS_TO_ASCII, Needle
from tests.reading.test_releases import ZOO
from tests.support import zoo_graphs as zoo
from tests.support.databases import config

FILES = [*ZOO, *Path(__file__).parent.parent.glob("*/recorded/*.db"), ZOO[0].parent.parent / "demo.db"]
WORDS = ["demo", "Oslo", "boom", "approve", "spin", "error", "zebra", "ok", "sunny", "1", "masked", "\\n", "é"]


def both_ways(path, read, monkeypatch):
    with explorer.open(path) as db:
        quickly = read(db)
        with monkeypatch.context() as patch:
            patch.setattr(SqliteStore, "bare_blobs", lambda _: None)
            return quickly, read(db)


def searched(db, word):
    search = db.search(word)
    return list(search), search.unread


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.stem)
def test_a_search_finds_the_same(path, monkeypatch):
    monkeypatch.setattr(search_sieve, "_SAMPLE", 0)
    quickly, by_rows = both_ways(path, lambda db: [searched(db, word) for word in WORDS], monkeypatch)
    assert quickly == by_rows


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.stem)
def test_the_sizes_are_the_same(path, monkeypatch):
    quickly, by_rows = both_ways(path, lambda db: db.size(), monkeypatch)
    assert quickly == by_rows


def test_only_threads_that_may_hold_the_text_are_read(sqlite_database):
    for city in ("Oslo", "Lima"):
        for graph in (zoo.chat, zoo.delta_chat):
            for _ in range(6):  # past 16 messages, where a list's header grows
                graph(sqlite_database.saver).invoke({"messages": [HumanMessage(city)]}, config(graph.__name__ + city))
    with explorer.open(sqlite_database.location) as db:
        assert set(worth_searching(db.store, db.thread_keys(), "OSLO")) == {"chatOslo", "delta_chatOslo"}
        assert worth_searching(db.store, db.thread_keys(), "zebra") == []


def test_a_value_that_only_an_old_checkpoint_holds_is_found(sqlite_database, monkeypatch):
    monkeypatch.setattr(search_sieve, "_PIECES_AT_ONCE", 1)
    for topic in ("first", "a zebra", "third", "fourth", "fifth"):
        zoo.linear(sqlite_database.saver).invoke({"topic": topic}, config(), durability="exit")
    with explorer.open(sqlite_database.location) as db:
        assert [hit.path for hit in db.search("zebra")] == [("topic",)]


@pytest.mark.parametrize(
    "damage",
    [
        "UPDATE checkpoints SET checkpoint = substr(checkpoint, 1, 90) WHERE rowid = 2",
        "UPDATE checkpoints SET checkpoint = CAST(replace(checkpoint, 'versions_seen', 'versions_s33n') AS BLOB)",
        "UPDATE checkpoints SET checkpoint = NULL WHERE rowid = 2",
        "UPDATE checkpoints SET type = 'pickle' WHERE rowid = 2",
        "UPDATE checkpoints SET checkpoint_ns = 'inner:1' WHERE rowid = 2",
        "DELETE FROM checkpoints WHERE rowid = 2",
        "UPDATE writes SET checkpoint_id = 'zzz' WHERE rowid = 1",
        "UPDATE checkpoints SET metadata = 'no JSON'",
    ],
)
def test_a_damaged_thread_reads_the_same(sqlite_database, damage, monkeypatch):
    zoo.linear(sqlite_database.saver).invoke({"topic": "demo"}, config())
    with closing(sqlite3.connect(sqlite_database.location)) as connection, connection:
        assert connection.execute(damage).rowcount
    quickly, by_rows = both_ways(sqlite_database.location, lambda db: (db.size(), searched(db, "zebra")), monkeypatch)
    assert quickly == by_rows


def test_every_character_that_folds_to_ascii_is_known():
    others = map(chr, range(128, sys.maxunicode + 1))
    assert {each for each in others if any(map(str.isascii, each.casefold()))} == set(FOLDS_TO_ASCII)


def test_nothing_folds_to_a_letter_without_case():
    folded = (each.casefold() for each in map(chr, range(sys.maxunicode + 1)) if each.casefold() != each)
    assert "Lo" not in set(map(unicodedata.category, "".join(folded)))
    assert Needle("返金 OK").is_in_bytes(msgspec.msgpack.encode([-3, "…返金 Ok"]))


@pytest.mark.parametrize("character", FOLDS_TO_ASCII)
def test_any_part_of_a_folded_word_shows_in_its_bytes(character):
    folded, stored = f"X{character}Z".casefold(), msgspec.msgpack.encode([True, f"X{character}Z", -3])
    parts = {folded[start:end] for end in range(len(folded) + 1) for start in range(end)}
    assert [part for part in parts if not Needle(part).is_in_bytes(stored)] == []
