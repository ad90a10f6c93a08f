"""The reader of pickles, on files that are whole, damaged, or made to do harm."""

import io
import itertools
import os
import pickle
import random
import tracemalloc
from contextlib import suppress
from datetime import UTC, datetime
from uuid import UUID

import pytest

import explorer
from explorer.errors import CannotRead, Refusal
from explorer.worker.dev_folder import files, unpickling
from explorer.worker.dev_folder.plain import NotPlain, plain
from explorer.worker.dev_folder.unpickling import Unreadable, unpickle
from tests.housekeeping.graphs import run, worker
from tests.support.dev_server import FAILED, FolderSaver, save

SEEDS = int(os.environ.get("FUZZ_SEEDS", "150"))
SCALARS = [None, True, False, 7, 300, -70_000, 2**70, -(2**3000), 1.5, "", "é\ud800😀", b"", bytes(range(256))]
SCALARS += [UUID(int=5), datetime(2026, 1, 2, 3, tzinfo=UTC), {1, 2}]


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return os.mkdir, (str(self.path),)


def read(data):
    return unpickle(io.BytesIO(data), len(data))


def random_value(chance, depth=4):
    kind = chance.choice([list, tuple, dict, None]) if depth else None
    if kind is None:
        return chance.choice(SCALARS)
    items = [random_value(chance, depth - 1) for _ in range(chance.randrange(6))]
    return {(str(n), n): item for n, item in enumerate(items)} if kind is dict else kind(items)


def test_it_reads_what_pickle_wrote():
    values = [random_value(random.Random(seed)) for seed in range(SEEDS)]
    assert plain(read(pickle.dumps(values, 2)), itertools.count()) == values


def test_nothing_that_a_file_names_is_called(tmp_path):
    saver = FolderSaver(tmp_path)
    save(saver.folder / files.RUNS.name, {"runs": [], "threads": [Trap(tmp_path / "made")]})
    assert explorer.open(tmp_path).notice is None
    save(saver.folder / files.CHECKPOINTS.name, {"t": Trap(tmp_path / "made")})
    with pytest.raises(CannotRead, match="not laid out as langgraph dev"):
        explorer.open(tmp_path).threads()
    assert not (tmp_path / "made").exists()


def test_a_pickled_value_that_is_not_data_is_never_loaded(cli, project, folder, tmp_path):
    trap = ("pickle", pickle.dumps(Trap(tmp_path / "made")))
    blobs = files.BLOBS.read(folder)
    save(folder / files.BLOBS.name, {key: trap if key[2] == "item" else value for key, value in blobs.items()})
    assert "pickle" in cli("show", project, FAILED).stdout
    assert "pickle" in cli.refusal("try", project, FAILED, "--yes")
    assert "pickle" in cli("check", project, FAILED).stdout
    cli.json("export", project, FAILED, tmp_path / "copy.db")
    assert not (tmp_path / "made").exists()


def test_a_file_cut_anywhere_is_refused_as_such():
    whole = pickle.dumps({"a": [1.5, b"xy", UUID(int=1), 70_000]}, 2)
    for length in range(len(whole)):
        with pytest.raises(Unreadable, match="cut short"):
            read(whole[:length])


def test_damaged_files_are_read_or_refused(tmp_path):
    saver = FolderSaver(tmp_path)
    run(worker(saver), "failed", fail=True)
    run(worker(saver), "done")
    outcomes = set()
    for seed in range(SEEDS):
        chance = random.Random(seed)
        path = saver.folder / chance.choice([files.CHECKPOINTS, files.WRITES, files.BLOBS]).name
        data = bytearray(whole := path.read_bytes())
        for _ in range(chance.randint(1, 3)):
            at = chance.randrange(len(data))
            data[at : at + chance.choice([0, 1, 1, 1, 1, 9])] = [chance.randrange(chance.choice([128, 256]))]
        path.write_bytes(data)
        os.utime(path, (seed, seed))
        try:
            with explorer.open(tmp_path) as database:
                for thread in database.threads():
                    with suppress(Refusal):
                        _ = [step.values for step in thread.history()], thread.title
                _ = database.findings(), database.stats(), list(database.search("x"))
            outcomes.add("read")
        except CannotRead as refusal:
            assert path.name in str(refusal), seed
            outcomes.add("refused")
        path.write_bytes(whole)
    assert outcomes == {"read", "refused"}


@pytest.mark.parametrize(
    "body",
    [
        b"Nr\xff\xff\xff\x7f",  # a place far out in the memo
        b"X\xff\xff\xff\x7f",  # a long text that is not there
        b"c_codecs\nencode\nq\x00X\x00\x00\x01\x00" + b"x" * 2**16 + b"\x85q\x01" + b"h\x00h\x01R" * 2000,
    ],
    ids=["memo", "text", "copies"],
)
def test_a_small_file_takes_little_memory(body, tmp_path):
    (tmp_path / files.BLOBS.name).write_bytes(b"\x80\x02" + body + b".")
    tracemalloc.start()
    try:
        with pytest.raises(Unreadable):
            files.BLOBS.read(tmp_path)
        assert tracemalloc.get_traced_memory()[1] < 2**21
    finally:
        tracemalloc.stop()


def test_deep_circular_and_doubling_values_are_not_followed():
    deep_key = read(b"\x80\x02})" + b"\x85" * 200_000 + b"Ns.")
    circle, doubling = [], []
    circle.append(circle)
    for _ in range(60):
        doubling = [doubling, doubling]
    for value in (deep_key, read(pickle.dumps(circle, 2)), read(pickle.dumps(doubling, 2))):
        with pytest.raises(NotPlain):
            plain(value, iter(range(10_000)))


@pytest.mark.parametrize(
    ("module", "limit"), [(unpickling, "MAX_BYTES"), (unpickling, "MAX_INSTRUCTIONS"), (files, "MAX_ROWS")]
)
def test_a_file_past_a_limit_is_refused(cli, project, monkeypatch, module, limit):
    monkeypatch.setattr(module, limit, 3)
    assert "pckl cannot be read: it is over the limit of" in cli.refusal("threads", project)


@pytest.mark.parametrize("key", [2**61 * 99, "x" * 20_000, (1, 2, "a"), ("a", 2**70)], ids=range(4))
def test_a_key_that_could_be_slow_to_hash_or_compare_is_set_aside(key):
    for value in ({key: None}, {key}):
        with pytest.raises(NotPlain):
            plain(read(pickle.dumps(value, 2)), itertools.count())


def test_threads_that_share_their_namespaces_are_refused(tmp_path):
    save(tmp_path / files.CHECKPOINTS.name, dict.fromkeys("ab", {"": {}}))  # noqa: RUF024
    with pytest.raises(Unreadable, match="not laid out"):
        files.CHECKPOINTS.read(tmp_path)
