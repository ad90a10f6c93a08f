"""A timeline is the same when other processes read its rows and leave out their state."""

import pytest

import explorer
from explorer.api import outlines, parallel
from explorer.api.documents import step_document
from explorer.history import timeline
from explorer.history.checkpoint import Checkpoint, outline_of
from explorer.history.step import read_step
from explorer.storage.store import CheckpointRow
from tests.reading.test_releases import ZOO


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
        history, read_here, read = db.history(thread_id), set(), db.store.checkpoints
        with monkeypatch.context() as patch:
            patch.setattr(db.store, "checkpoints", lambda *key: read_here.update(key[2]) or read(*key))
            steps = history.load()
        assert read_here < set(history.ids)
        assert list(map(step_document, steps)) == alone
