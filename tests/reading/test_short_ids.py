"""The start of a UUID, as the lists show it, names a thread."""

import pytest

from tests.support import zoo_graphs as zoo

FIRST, SECOND = "0a1b2c3d-1111-4000-8000-000000000001", "0a1b2c3d-2222-4000-8000-000000000002"
ALONE = "ffee0011-3333-4000-8000-000000000003"


@pytest.fixture
def location(database):
    for number, thread_id in enumerate((FIRST, SECOND, ALONE, "12345678", "12345678-4444-4000-8000-000000000004")):
        zoo.linear(database.saver).invoke({"log": [str(number)]}, {"configurable": {"thread_id": thread_id}})
    return database.location


def test_a_unique_start_is_the_whole_id(cli, location):
    whole = cli.json("show", location, ALONE)
    assert cli.json("show", location, "ffee0011") == cli.json("show", location, "ffee0011…") == whole
    assert cli.json("diff", location, "ffee0011", "--with", "0a1b2c3d-2222") == (
        cli.json("diff", location, ALONE, "--with", SECOND)
    )
    assert cli.json("show", location, "12345678")["values"]["log"][0] == "3"


def test_a_shared_or_unknown_start_is_refused(cli, location):
    assert f"2 threads begin with '0a1b2c3d': {FIRST}, {SECOND}." in cli.refusal("history", location, "0a1b2c3d")
    assert "There is no thread 'deadbeef'" in cli.refusal("history", location, "deadbeef")


def test_erasing_needs_the_whole_id(cli, location):
    assert f"Did you mean '{ALONE}'?" in cli.refusal("delete", location, "ffee0011", "--yes")
