"""A long thread is fetched only as far as it is needed, and reads the same however much of it was."""

import pytest

import explorer
from explorer.api.documents import checkpoint_document, step_document
from explorer.storage.server import values
from explorer.storage.server.client import Client
from tests.support.screen import See, drive, explorer_on

STEPS = 130


@pytest.fixture(scope="module")
def long(server):
    """A subgraph, many steps that each add 1 kB, and a subgraph that asks."""
    return server.start("growing", {"count": STEPS}, config={"recursion_limit": 1000})


@pytest.fixture
def pages(monkeypatch):
    """How many states each request brought, of those that brought any."""
    counts, read = [], Client._read

    def counting(self, method, path, shape, **options):
        reply = read(self, method, path, shape, **options)
        if path.endswith(("/history", "/checkpoint")) and reply:
            counts.append(len(reply) if isinstance(reply, list) else 1)
        return reply

    monkeypatch.setattr(Client, "_read", counting)
    return counts


@pytest.mark.parametrize(
    "arguments",
    [
        ["show"],
        ["resume", "--answer", "yes", "--dry-run"],
        ["replay", "PARENT", "--dry-run"],
        ["fork", "PARENT", "--set", "item=jam", "--rerun", "--dry-run"],
    ],
    ids=lambda value: value[0],
)
def test_a_command_at_the_newest_steps_fetches_no_older_page(server, cli, long, pages, arguments):
    parent = server.ask(f"/threads/{long}/history", limit=2)[1]["checkpoint_id"]
    command, *rest = (parent[:18] if each == "PARENT" else each for each in arguments)
    result = cli(command, server.location, long, *rest)
    assert result.exit_code == 0, result.output
    assert sum(pages) <= 75  # findings and a rehearsal look 40 steps back
    assert len(pages) <= 12


def test_a_step_reads_the_same_whatever_was_fetched_before(server, db, long):
    whole = db.history(long)
    expected = [step_document(step) for step in whole.load()]
    assert whole.ids == [state["checkpoint_id"] for state in server.history(long)]
    assert sum(bool(task["subgraphs"]) for step in expected for task in step["tasks"]) == 2
    assert set(whole[5].changed) == {"count", "item", "log"}  # `item` is written again with the same value
    with explorer.open(server.location) as fresh:
        assert [step_document(step) for step in fresh.history(long)] == expected
    for position in (0, 7, 8, 48, len(whole) - 2):  # the head, the edges of pages, and the first subgraph's call
        with explorer.open(server.location) as fresh:
            history, known = fresh.history(long), whole[position]
            step = history.find(whole.short_id(known.checkpoint_id))
            assert (checkpoint_document(step), step.changed) == (checkpoint_document(known), known.changed)
            assert history.short_id_length == whole.short_id_length


def test_states_that_were_dropped_from_memory_are_fetched_again(server, db, long, pages, monkeypatch):
    monkeypatch.setattr(values, "GENERATION_BYTES", 100_000)
    history = db.history(long)
    history.load()
    pages.clear()
    assert history[3].values == server.history(long)[3]["values"]
    assert pages == [1]


def test_the_screen_fetches_older_pages_as_the_list_nears_them(server, long, pages):
    fetched = []
    script = See("asks: Ship tea?"), See("the newest 47 checkpoints"), lambda *_: fetched.append(max(pages))
    ends = "end", See("the newest 87"), "end", See("the newest 127"), "end", See(f"{STEPS + 3} checkpoints")
    drive(explorer_on(server.location, thread=long), *script, *ends)
    assert fetched == [40]
