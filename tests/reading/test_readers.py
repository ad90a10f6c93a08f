"""The processes that read for another leave nothing behind."""

import os
import resource

import psutil
import pytest

import explorer
from explorer.api import parallel
from tests.reading.test_releases import ZOO


@pytest.fixture
def db(monkeypatch):
    monkeypatch.setattr(parallel, "PROCESSES", 2)
    with explorer.open(ZOO[-1]) as database:
        yield database


def much_and_pid(_, share):
    return [("x" * 2**21, os.getpid(), share)]  # more than a pipe holds


def core_limit(*_):
    return [resource.getrlimit(resource.RLIMIT_CORE)[0]]


def test_closing_the_database_ends_an_unfinished_read(db):
    results = db.readers.read(range(6), much_and_pid, tuple[str, int, int])
    children = {next(results)[1], next(results)[1]}
    assert all(map(psutil.pid_exists, children))
    db.close()
    assert not any(map(psutil.pid_exists, children))
    assert [(pid, share) for _, pid, share in results] == [(os.getpid(), share) for share in range(2, 6)]


def test_a_reader_that_a_vacuum_kills_would_dump_no_core(db):
    soft, hard = resource.getrlimit(resource.RLIMIT_CORE)
    if not hard:
        pytest.skip("No process here may dump its core.")
    resource.setrlimit(resource.RLIMIT_CORE, (hard, hard))
    try:
        assert list(db.readers.read(range(3), core_limit, int)) == [0, 0, 0]
    finally:
        resource.setrlimit(resource.RLIMIT_CORE, (soft, hard))
