"""Choosing threads, following them, and signing in, on a real server."""

import uuid

import pytest

import explorer
from explorer.errors import NotFound
from explorer.storage.server import listing
from explorer.storage.server.client import Client
from tests.support.screen import See, Type, drive, explorer_on
from tests.support.served import TOKEN, until


@pytest.fixture
def requests(monkeypatch):
    """The path of each request that is made."""
    made, request = [], Client._request
    monkeypatch.setattr(
        Client, "_request", lambda self, how, path, **o: made.append(path) or request(self, how, path, **o)
    )
    return made


def test_threads_are_chosen_and_only_their_heads_are_read(server, cli, outage, requests):
    team = {"metadata": {"team": (name := str(uuid.uuid4()))}}
    failed = server.start("siblings", {"outage": str(outage)}, **team)
    asking = server.start("review", {"item": "oil"}, **team)
    done = server.start("branching", {"item": "tea", "count": 1}, **team)

    def chosen(*options):
        requests.clear()
        return [each["thread_id"] for each in cli.json("threads", server.location, "--where", f"team={name}", *options)]

    assert chosen() == chosen("--since", "1h") == [done, asking, failed]
    assert chosen("--older-than", "1h") == []
    assert chosen("--status", "interrupted") == [asking]
    assert chosen("--status", "failed") == [failed]
    assert not any(done in path for path in requests)
    assert chosen("--where", "graph_id=review") == [asking]
    assert not any(failed in path for path in requests)
    requests.clear()
    [newest] = cli.json("threads", server.location, "--limit", "1", "--titles")
    assert (newest["thread_id"], newest["title"], newest["checkpoints"]) == (done, "tea", None)
    assert not any(asking in path for path in requests)


def test_the_list_is_whole_over_several_pages_without_threads_that_never_ran(server, db, monkeypatch):
    monkeypatch.setattr(listing, "_PAGE", 2)
    ran = [server.start("branching", {"count": 1}) for _ in range(3)]
    server.ask("/threads", thread_id=(empty := str(uuid.uuid4())))
    assert [record.thread_id for record in listing.records(db.store.client, 1)][:4] == [empty, *ran[::-1]]
    assert [thread.thread_id for thread in db.threads(limit=3)] == ran[::-1]


def test_every_reading_command_takes_the_url_and_shows_no_key(server, cli, outage):
    thread_id = server.start("orders", {"item": "tea", "outage": str(outage)}, context={"api_key": "sk-0123456789abc"})
    head = cli.json("show", server.location, thread_id[:8])["checkpoint_id"]
    commands = {
        ("threads",): "the warehouse is down for ‹masked›",
        ("history", thread_id): "ship",
        ("show", thread_id): "the warehouse is down for ‹masked›",
        ("diff", thread_id, head): "pack",
        ("blame", thread_id, "log"): "pack",
        ("search", "warehouse"): thread_id,
        ("stats", thread_id): "ship",
        ("report", thread_id): "the warehouse is down for ‹masked›",
        ("store", "orders"): "tea",
    }
    for (command, *rest), expected in commands.items():
        result = cli(command, server.location, *rest, *["--json"] * (command != "report"))
        assert result.exit_code == 0 and expected in result.output, command
        assert TOKEN not in result.output and "sk-0123" not in result.output


def test_a_missing_thread_is_named_whatever_its_id(server, db):
    for thread_id in ("order-7", "..", "a/../../ok", "search", str(uuid.uuid4())):
        with pytest.raises(NotFound, match="There is no thread"):
            db.history(thread_id)


def test_a_run_is_followed_and_only_its_new_steps_are_fetched(server, db, tmp_path, requests):
    feed = db.watch()
    list(feed.load())
    (gate := tmp_path / "gate").touch()

    def listed(status):
        found = feed.poll()
        return found and (found.threads[0].thread_id, found.threads[0].status, found.threads[0].step >= 0) == status

    try:
        thread_id = server.start("orders", {"item": "tea", "gate": str(gate)}, wait=False, context={"name": "ada"})
        until(lambda: listed((thread_id, "pending", True)))
        history = db.history(thread_id)
        assert [step.next for step in history] == [["pack"], ["__start__"]]
    finally:
        gate.unlink()
    until(lambda: listed((thread_id, "done", True)))
    assert [step.ran for step in history.refreshed()][:3] == [("bill",), ("ship",), ("pack",)]
    requests.clear()
    assert len(list(db.history(thread_id))) == 5
    assert requests.count(f"/threads/{thread_id}/history") == 1  # the newest end, and no subgraph's


def test_a_key_is_sent_only_when_it_is_named(server, cli, monkeypatch):
    monkeypatch.setenv("MINE", TOKEN)
    assert "wants a key" in cli.refusal("threads", server.url)
    refusal = cli.refusal("threads", f"{server.url}#Authorization=Bearer wrong-secret")  # which the server repeats
    assert "does not accept the authorization given" in refusal and "wrong-secret" not in refusal
    with explorer.open(f" {server.url}/#Authorization=Bearer%20env:MINE ") as db:
        assert db.name == server.url and db.threads(ids=[]) == [] and isinstance(db.threads(limit=1), list)


def test_the_screen_answers_a_question(server):
    thread_id = server.start("review", {"item": "oil"})
    script = See("asks: Ship oil?"), "a", Type("yes"), "enter", See("no dry run"), "enter", See("Finished after last")
    drive(explorer_on(server.location, thread=thread_id), *script)
    assert (server.status(thread_id), server.values(thread_id)["log"][-2:]) == ("idle", ["yes", "last"])
