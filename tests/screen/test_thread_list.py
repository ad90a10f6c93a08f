"""Titles in the thread list, its filter, and the keys that act on what is filtered."""

import asyncio

import pytest

from explorer.errors import NotFound
from tests.reading.test_packed import pack_early
from tests.reading.test_titles import chat
from tests.support.screen import Miss, See, Type, drive, explorer_on, play


def say(database, thread_id, text, **metadata):
    config = {"configurable": {"thread_id": thread_id}, "metadata": metadata}
    chat(database.saver).invoke({"messages": text}, config)


@pytest.fixture
def desk(database):
    say(database, "t-1", "Refund the [b]lamp[/b]\x1b[2J", user_id=42, name="Ada L")
    say(database, "t-2", "Where is my lamp? It says code=429", user_id="42")
    say(database, "t-3", "Cancel my plan", user_id=420)
    return database


@pytest.mark.parametrize("size", [(160, 45), (100, 30)])
def test_titles_show_as_text_also_of_a_thread_that_begins_later(desk, size):
    script = [See("Refund the [b]lamp[/b]␛[2J"), lambda _: say(desk, "t-4", "A newcomer"), See("A newcomer")]
    drive(explorer_on(desk.location), *script, size=size)


@pytest.mark.parametrize("is_long", [False, True], ids=["short", "packed"])
def test_the_filter_takes_words_of_titles_and_metadata(desk, monkeypatch, is_long):
    if is_long:
        pack_early(monkeypatch, loose=2, page=2)
        monkeypatch.setattr("explorer.history.details._PAGE", 1)

    def leaves(*ids):
        def check(app):
            assert app.browser.threads.chosen.ids == list(ids)

        return check

    script = []
    for typed, ids in {
        "LAMP": ["t-2", "t-1"],
        "user_id=42": ["t-2", "t-1"],
        "user_id=42 refund": ["t-1"],
        'name="Ada L"': ["t-1"],
        "name=": ["t-1"],
        "code=429": ["t-2"],
        "user_id=4": [],
    }.items():
        script += ["/", Type(typed), "enter", leaves(*ids), "escape"]
    drive(explorer_on(desk.location), *script)


def test_a_packed_list_is_grouped_filtered_and_followed(desk, monkeypatch):
    pack_early(monkeypatch, loose=2, page=2)
    grouping = ["c", See("3 done"), Miss("Cancel my plan"), "enter", See("Cancel my plan")]
    filtering = ["/", Type("lamp"), "enter", See("2 of 3"), See("2 done")]
    following = [lambda _: say(desk, "t-4", "Another lamp"), See("3 of 4"), See("Another lamp")]
    drive(explorer_on(desk.location), *grouping, *filtering, *following, size=(100, 30))


@pytest.mark.parametrize("is_long", [False, True], ids=["short", "packed"])
def test_titles_far_down_are_found_and_a_click_hits_its_thread(sqlite_database, monkeypatch, is_long):
    if is_long:
        pack_early(monkeypatch, loose=50, page=20)
    for number in range(260):
        say(sqlite_database, f"t-{number}", f"Question {number}.")

    async def run(app):
        async with app.run_test(size=(160, 45)) as pilot:
            await play(pilot, [])
            await pilot.click(app.browser.threads.list, offset=(5, 3))  # the second thread's second line
            await play(
                pilot, [See("─ t-258 ─"), "G", See("Question 0."), "g /", Type('"question 3."'), See("1 of 260")]
            )

    asyncio.run(run(explorer_on(sqlite_database.location)))


def test_no_key_acts_on_a_filter_that_has_not_seen_every_thread(desk):
    def with_more_to_come(app):
        panel = app.browser.threads
        panel.show(panel.threads, len(panel.threads) + 1)
        with pytest.raises(NotFound, match="not seen every thread"):
            _ = panel.chosen

    drive(explorer_on(desk.location), "/", Type("lamp"), "enter", with_more_to_come)


def test_a_prune_keeps_to_the_filtered_threads(cli, desk):
    script = [
        "/",
        Type("cancel"),
        "enter P",
        See("only the 1 filtered thread"),
        Type("0"),
        "enter",
        See("y prune"),
        "y",
    ]
    drive(explorer_on(desk.location), *script, See("Deleted"))
    left = {thread["thread_id"]: thread["checkpoints"] for thread in cli.json("threads", desk.location)}
    assert left == {"t-1": 3, "t-2": 3, "t-3": 1}


@pytest.mark.usefixtures("recorded")
def test_resume_all_keeps_to_the_filtered_threads():
    script = ["/", Type("two categories"), "enter R", See("include failed"), See("only the 1 filtered thread")]
    drive(explorer_on("demo.db"), *script, Miss("forge-issue-47"), Miss("forge-issue-45"), "f", See("resume 1"))


def test_a_filter_shows_what_was_read_for_an_earlier_key(desk):
    def type_on_while_reading(app):
        panel = app.browser.threads
        panel.query_one("#filter").value = "user_id=42"
        read_details = panel._read_details

        def after_the_earlier_work():
            panel.details.read_metadata(panel.threads)  # its report is dropped, since a newer request has come
            read_details()

        panel._read_details = after_the_earlier_work

    drive(explorer_on(desk.location), "/", type_on_while_reading, See("2 of 3"), Miss("Looking…"))
