import asyncio
import shutil
from pathlib import Path

import pytest
from langchain_core.messages import AIMessage, HumanMessage, ToolMessage
from langgraph.graph import START, StateGraph

from explorer.api.history import Location
from explorer.tui import keys
from tests.support import zoo_graphs as zoo
from tests.support.databases import config
from tests.support.screen import Miss, See, Type, drive, explorer_on, screen_text, settle, until

TOPIC = {"topic": "demo", "log": []}
HOSTILE = "[/b][red]\x1b]0;x\x07"


def selected(app):
    return app.browser.threads.list.thread_id, app.browser.timeline.list.step.step


@pytest.mark.usefixtures("recorded")
class TestOnRecordedFiles:
    def test_ids_values_and_paths_are_copied(self):
        copied = []

        def note(app):
            copied.append(app.clipboard)

        app = explorer_on("demo.db")
        drive(app, "y", note, "enter y", note, "2 tab G y", note, "Y", note)
        assert copied == ["forge-issue-47", app.browser.timeline.list.step.checkpoint_id, "working", "status"]

    def test_from_a_wrong_value_to_its_fork_takes_three_keys(self):
        on_the_wrong_file = ["/", Type("tally/ledger.py"), "enter", See("plan.files[0]"), "j j enter", "tab tab g tab"]
        app, typed = explorer_on("demo.db", thread="forge-issue-43"), []
        drive(
            app,
            *on_the_wrong_file,
            See("step 10 ·"),
            "b enter f",
            See("at step 3"),
            See("Set plan.files[0] to this text"),
            Type("typed over it"),
            lambda app: typed.append(app.screen.editor.text),
        )
        assert typed == ["typed over it"]

    def test_keys_jump_to_the_previous_and_next_change(self):
        app, steps = explorer_on("demo.db", thread="forge-issue-43"), []
        on_attempts = Location("forge-issue-43", path=("attempts",))
        jumps = [step for key in "[[[]]]" for step in (key, lambda app: steps.append(selected(app)[1]))]
        drive(app, lambda app: app.browser.go(on_attempts), "space", *jumps, "]", See("attempts has no later change"))
        assert steps == [8, 6, 1, 6, 8, 10]

    def test_enter_opens_a_subgraph_and_escape_returns_to_its_task(self):
        app = explorer_on("zoo.db", thread="nested-answered")
        script = ["j j enter enter", See("nested-answered › middle "), "j enter enter", See("› middle › inner")]
        drive(app, *script, "escape", Miss("› inner"), "escape", Miss("› middle"), See("middle  wrote topic"))
        assert (selected(app), app.browser.inspector.selected_task.name) == (("nested-answered", 1), "middle")

    def test_a_parents_question_leads_to_where_it_arose(self):
        app = explorer_on("zoo.db", thread="nested-waiting")
        drive(app, See("middle › inner › confirm asks: Proceed?"), "enter j enter", See("confirm  waits for an answer"))

    def test_a_waiting_join_is_named(self):
        assert "meet waits for long2." in drive(explorer_on("zoo.db", thread="barrier-failed"))

    def test_a_checkpoint_is_reached_by_its_id(self, cli):
        wanted = cli.json("history", "demo.db", "forge-issue-47")[3]
        app = explorer_on("demo.db")
        drive(app, ":", Type(wanted["checkpoint_id"][:15]), "enter")
        assert selected(app) == ("forge-issue-47", wanted["step"])

    def test_a_filter_keeps_the_selection_and_escape_clears_it(self):
        app = explorer_on("demo.db")
        drive(app, "/", Type("went away"), See("1 of 7"), "enter escape", See("forge-issue-41"))
        assert selected(app)[0] == "forge-issue-44"

    @pytest.mark.parametrize(
        ("key", "reason"),
        [
            ("r", "This thread is done"),
            ("a", "No question waits"),
            ("b", "Select a value"),
            ("x", "Nothing is running"),
        ],
    )
    def test_a_key_that_cannot_act_says_why(self, key, reason):
        drive(explorer_on("demo.db", thread="forge-issue-41"), key, See(reason))

    def test_read_only_removes_every_action_that_writes(self):
        app, offered = explorer_on("demo.db", read_only=True), []
        writing = [key.key for key in keys.KEYS.values() if key.writes]
        assert set(writing) >= set("rafpsnduRP")
        text = drive(
            app, lambda app: offered.extend(c.title for c in app.get_system_commands(app.screen)), " ".join(writing)
        )
        assert "opened with --read-only" in text
        assert "resume" not in (text + " ".join(offered)).lower()
        assert len(app.screen_stack) <= 1

    def test_the_mouse_selects_threads_views_and_hints(self):
        async def click_around(app):
            async with app.run_test(size=(160, 45)) as pilot:
                await settle(pilot)
                await pilot.click("ThreadList", offset=(5, 6))
                await pilot.click("_TabBar", offset=(12, 0))
                await settle(pilot)
                await pilot.click("Banner", offset=(20, 1))
                await until(pilot, lambda: "Mark done" in screen_text(app), "the hint's dialog")
                return selected(app)[0], app.browser.inspector.tab

        assert asyncio.run(click_around(explorer_on("demo.db"))) == ("forge-issue-44", "State")

    def test_a_file_that_disappears_is_reported_and_picked_up_again(self):
        away = [lambda _: shutil.move("demo.db", "away.db"), See("demo.db does not exist"), "escape", See("offline")]
        drive(explorer_on("demo.db"), *away, lambda _: shutil.move("away.db", "demo.db"), See("● live"))

    def test_an_outage_whose_reason_changes_has_one_dialog(self):
        away = [lambda _: shutil.move("demo.db", "away.db"), See("demo.db does not exist")]
        replaced = [lambda _: Path("demo.db").mkdir(), See("demo.db is a folder"), See("demo.db does not exist")]
        screen = drive(explorer_on("demo.db"), *away, *replaced, "escape", See("offline"))
        assert "That did not work" not in screen


def test_new_threads_and_steps_appear_and_only_the_head_is_followed(database):
    graph, seen = zoo.goto_loop(database.saver), []

    def one_more_step(_):
        graph.invoke(None, config("old"), interrupt_before=["spin"])

    def note(app):
        seen.append(selected(app))

    def start(thread_id):
        return lambda _: graph.invoke(TOPIC, config(thread_id), interrupt_before=["spin"])

    script = [See("No threads yet"), start("old"), See("2 checkpoints"), start("new"), See("2 threads"), note]
    script += [one_more_step, See("3 checkpoints"), note, "enter j", one_more_step, See("4 checkpoints"), note]
    drive(explorer_on(database.location), *script)
    assert seen == [("old", 0), ("old", 1), ("old", 0)]


def test_a_new_thread_comes_into_sight_above_a_long_list(sqlite_database):
    graph = zoo.linear(sqlite_database.saver)
    for number in range(30):
        graph.update_state(config(f"old-{number}"), TOPIC, "c")
    app = explorer_on(sqlite_database.location)
    drive(app, lambda _: graph.invoke(TOPIC, config("newcomer")), See("newcomer"), size=(80, 24))
    assert selected(app)[0] == "old-29"


def test_stored_text_stays_text_in_every_view(sqlite_database):
    def ask(_):
        zoo.interrupt(HOSTILE)

    talk = {"messages": [AIMessage(f"**{HOSTILE}** <thinking>", name=HOSTILE)]}
    graph = StateGraph(zoo.Chat).add_sequence([("talk", lambda _: talk), (HOSTILE, ask)]).add_edge(START, "talk")
    graph.compile(sqlite_database.saver).invoke({"messages": []}, config(HOSTILE, note=HOSTILE))
    screens = []

    def look(app):
        screens.append(screen_text(app))

    script = [step for key in ("1", "2", "3", "4", "5", "6", "7", "c", "y") for step in (key, look)]
    script += [
        "F",
        Type("[/b]"),
        "enter",
        See("hits"),
        look,
        "escape a",
        See("Answer to"),
        look,
        "escape f",
        See("Fork"),
        look,
    ]
    drive(explorer_on(sqlite_database.location), *script)
    assert "<thinking>" in screens[3]
    assert all("[/b][red]␛]0;x␇" in screen and not set(screen) & set("\x1b\x07") for screen in screens)


def test_every_view_opens_on_a_damaged_row_and_around_it(sqlite_database):
    zoo.linear(sqlite_database.saver).invoke(TOPIC, config())
    sqlite_database.execute("UPDATE checkpoints SET checkpoint = x'c1' WHERE CAST(metadata AS TEXT) LIKE '%step\": 2%'")
    app = explorer_on(sqlite_database.location, thread="t")
    drive(app, "j", See("This checkpoint is ‹damaged"), "2 3 4 5 6 7 j 3", See('+ log[0]  "a"'))


def test_a_stopped_search_does_not_claim_that_nothing_is_there(sqlite_database, monkeypatch):
    def endless(store, keys, text):
        while True:
            yield 0.5

    zoo.linear(sqlite_database.saver).invoke(TOPIC, config())
    monkeypatch.setattr("explorer.api.search.search", endless)
    script = ["F", Type("x"), lambda app: app.simulate_key("enter"), See("50% searched"), "escape"]
    assert "Stopped before any hit." in drive(explorer_on(sqlite_database.location), *script, See("stopped at 50%"))


def test_secrets_are_masked_until_revealed(sqlite_database):
    zoo.linear(sqlite_database.saver).invoke(TOPIC, config(api_key="sk-123"))
    app = explorer_on(sqlite_database.location)
    drive(app, "7", See("api_key  ‹masked›"), "tab tab j j j j j y", Miss("sk-123"), "v", See("sk-123"))
    assert "masked" in app.clipboard
    assert "sk-123" not in app.clipboard


def test_a_conversation_pairs_calls_with_results_and_summarises_binary_parts(sqlite_database):
    image = {"type": "image_url", "image_url": {"url": "data:image/png;base64," + "A" * 4000}}
    calls = [{"name": name, "args": {}, "id": name} for name in ("first", "second", "third")]
    usage = {"input_tokens": 1200, "output_tokens": 7, "total_tokens": 1207}
    messages = [
        HumanMessage([{"type": "text", "text": "What is *this*?"}, image]),
        AIMessage([{"type": "thinking", "thinking": "Hmm."}], tool_calls=calls, usage_metadata=usage),
        ToolMessage("it broke", tool_call_id="second", status="error"),
        ToolMessage("a cat", tool_call_id="first"),
    ]
    zoo.chat(sqlite_database.saver).update_state(config(), {"messages": messages}, "tools")
    app = explorer_on(sqlite_database.location)
    drive(app, "4")
    lines = [row.node.open_text if row.is_open else row.node.text for row in app.browser.inspector.outline.rows]
    assert [line.plain.rstrip() for line in lines] == [
        "human  [0]  4.1 kB",
        "What is this?",
        "‹image_url› image/png, 3.0 kB",
        "ai  [1]  24 B  1,200 in, 7 out  ⚠ no result",
        "‹thinking› Hmm.",
        *("→ first  {}", "← 5 B  a cat", "→ second  {}", "← error 8 B  it broke", "→ third  {}", "⚠ no result"),
        "── messages: 4 messages · tokens 1,200 in, 7 out  ⚠ 1 call without a result",
    ]


def test_huge_values_open_a_page_at_a_time(sqlite_database):
    huge = {"topic": "x" * 50_000_000, "log": [f"item {n}" for n in range(100_000)]}
    zoo.linear(sqlite_database.saver).update_state(config(), huge, "c")
    app = explorer_on(sqlite_database.location, thread="t")
    drive(
        app,
        "3 2 tab space j space",
        See("characters 0 to 8,000"),
        "/",
        Type("item 54321"),
        "enter enter",
        See("log[54321]"),
    )
    assert app.browser.inspector.value == "item 54321"
    assert len(app.browser.inspector.outline.rows) < 5000
