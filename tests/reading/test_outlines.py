"""A timeline is the same when other processes read its rows and leave out their state."""

from contextlib import closing
from functools import partial
from pathlib import Path

import pytest

import explorer
from explorer.api import outlines, parallel
from explorer.api.documents import step_document
from explorer.api.history import History
from explorer.history import timeline
from explorer.history.checkpoint import Checkpoint, outline_of
from explorer.history.step import read_step
from explorer.storage import open_store
from explorer.storage.store import CheckpointRow
from tests.reading.test_releases import ZOO
from tests.support import zoo_graphs as zoo
from tests.support.databases import config


@pytest.mark.parametrize("path", ZOO, ids=lambda path: path.stem)
def test_an_outline_gives_the_same_step(path):
    with explorer.open(path) as db:
        rows = list(db.store.scan([key.thread_id for key in db.thread_keys()]))
    for row in rows:
        whole, outline = (read_step(Checkpoint(each)) for each in (row, outline_of(row)))
        assert (outline, outline.next, outline.joins) == (whole, whole.next, whole.joins)
    assert sum(len(outline_of(row).data) for row in rows) < sum(len(row.data) for row in rows)


@pytest.mark.parametrize("data", [b"", b"\x80", b"\x81\xaechannel_values\x01", None])
def test_a_damaged_row_stays_as_it_is(data):
    row = CheckpointRow("t", "", "1", None, "msgpack", data, None)
    assert outline_of(row) is row


def test_several_processes_agree_with_one(monkeypatch):
    with explorer.open(ZOO[-1]) as db:
        thread_id = max(db.thread_keys(), key=lambda key: len(db.history(key.thread_id))).thread_id
        alone = list(map(step_document, db.history(thread_id).load()))
        for module, name, value in (
            *((timeline, page, 2) for page in ("_FIRST_PAGE", "_PAGE")),
            (outlines, "_SHARE", 1),
            (outlines, "_WORTH_FORKING", 0),
            (parallel, "PROCESSES", 2),
            (parallel.Readers, "start_at_once", True),
        ):
            monkeypatch.setattr(module, name, value)
        for method in (History.load, History.stream):
            history, read_here = db.history(thread_id), set()
            with monkeypatch.context() as patch:
                patch.setattr(db.store, "checkpoints", partial(noting, read_here, db.store.checkpoints))
                steps = list(method(history))
            assert read_here < set(history.ids)
            assert list(map(step_document, steps)) == alone


def noting(ids, read, *key):
    ids.update(key[2])
    return read(*key)


@pytest.mark.parametrize("path", [*ZOO, *Path(__file__).parent.glob("recorded/*.db")], ids=lambda path: path.stem)
def test_a_step_is_whole_when_it_is_streamed(path, monkeypatch):
    for page in ("_FIRST_PAGE", "_PAGE"):
        monkeypatch.setattr(timeline, page, 2)
    monkeypatch.setattr(History, "_outlines", lambda self, ids: self.store.checkpoints(self.thread_id, self.ns, ids))
    with explorer.open(path) as db:
        for key in db.thread_keys():
            for ns in db.store.namespaces(key.thread_id):
                streamed = list(map(step_document, db.history(key.thread_id, ns).stream()))
                assert streamed == list(map(step_document, db.history(key.thread_id, ns).load()))


def test_large_rows_read_the_same_through_a_map(sqlite_database):
    for turn in range(5):
        zoo.linear(sqlite_database.saver).invoke({"topic": str(turn) * 70_000}, config())
    with closing(open_store(sqlite_database.location)) as store:
        rows = list(store.scan(["t"]))
        store.map_large_rows()
        assert list(store.scan(["t"])) == rows
        assert sum(len(row.data) > 70_000 for row in rows) > 16
