"""Whole processes, with the encodings and pipes that users give them."""

import json
import os
import subprocess
import sys

import pytest

from tests.support import zoo_graphs as zoo
from tests.support.databases import config

THREAD = "日本"


@pytest.fixture
def commands(sqlite_database, cli):
    zoo.linear(sqlite_database.saver).invoke({"topic": "日本語", "log": []}, config(THREAD))
    place = (sqlite_database.location, THREAD)
    return {
        "threads": place[:1],
        "history": place,
        "show": place,
        "diff": (*place, cli.json("history", *place)[-2]["checkpoint_id"]),
        "blame": (*place, "topic"),
        "search": (place[0], "語"),
        "size": place[:1],
    }


def run(*arguments, stdout=subprocess.PIPE, **variables):
    command = [sys.executable, "-m", "explorer", *map(str, arguments)]
    return subprocess.run(command, stdout=stdout, stderr=subprocess.PIPE, env=os.environ | variables, check=False)


@pytest.mark.parametrize("encoding", ["ascii", "cp1252"])
def test_what_the_encoding_lacks_is_escaped(commands, encoding, tmp_path):
    for name, arguments in (commands | {"export": (*commands["show"], tmp_path / "out.db")}).items():
        done = run(name, *arguments, PYTHONIOENCODING=encoding)
        assert done.returncode == 0, done.stderr
        assert b"\\u" in done.stdout + done.stderr, name
    listed = run("threads", *commands["threads"], "--json", PYTHONIOENCODING=encoding)
    assert json.loads(listed.stdout)[0]["thread_id"] == THREAD


@pytest.mark.parametrize("form", [[], ["--json"]])
def test_a_closed_pipe_ends_a_reading_command_quietly(commands, form):
    reading, writing = os.pipe()
    os.close(reading)
    with os.fdopen(writing, "wb") as pipe:
        for name, arguments in commands.items():
            done = run(name, *arguments, *form, stdout=pipe, PYTHONUNBUFFERED="")
            assert (done.returncode, done.stderr) == (0, b""), name
