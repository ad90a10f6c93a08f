from typing import TypedDict

import pytest

import explorer
from explorer.display.timeline import TimelineLayout
from tests.actions import deep_files
from tests.reading.test_summaries import one_node
from tests.support.agent_threads import CONFIG, deep_agent, say, support_chat, swarm
from tests.support.screen import Miss, See, Type, drive, explorer_on

SIZES = [(160, 45), (100, 30)]


def on(database):
    return explorer_on(database.location, thread="t")


def at(summary):
    def check(app):
        assert app.browser.selection.step.summary == summary

    return check


@pytest.mark.parametrize("size", SIZES)
def test_the_first_screen_tells_the_chat(sqlite_database, size):
    support_chat(sqlite_database.saver)
    screen = drive(on(sqlite_database), See("turn 1"), See("Where is ZZ?"), size=size)
    for wanted in (
        "turn 2",
        "user: Refund A1",
        'lookup_order("ZZ") → not found',
        "No such order.",
        "waits for an answer",
    ):
        assert wanted in screen
    assert "changed nothing" not in screen


def test_a_folded_checkpoint_is_shown_by_its_id_or_with_all_the_others(sqlite_database):
    support_chat(sqlite_database.saver)
    with explorer.open(sqlite_database.location) as database:
        steps = list(database.history("t"))
        hook = next(step for step in steps if step.step == 4)

    def is_selected(app):
        assert app.browser.selection.step.checkpoint_id == hook.checkpoint_id

    def lists_all(app):
        assert app.browser.timeline.list.count == len(steps)

    going = (":", Type(hook.checkpoint_id), "enter", See("changed nothing"), is_selected)
    drive(on(sqlite_database), *going, ".", lists_all, is_selected, ".", See("folded"), is_selected)


def test_keys_jump_between_turns(sqlite_database):
    support_chat(sqlite_database.saver)
    first, second = at("user: Where is ZZ?"), at("user: Refund A1")
    drive(
        on(sqlite_database),
        "{",
        second,
        "{",
        first,
        "{",
        See("no earlier turn"),
        "}",
        second,
        "}",
        See("no later turn"),
    )


@pytest.mark.parametrize("size", SIZES)
def test_subagents_have_lines_that_lead_into_them(sqlite_database, size):
    deep_agent(sqlite_database.saver)

    def select_the_second(app):
        steps = app.browser.timeline.list
        steps.move_to(max(n for n, row in enumerate(steps.lines.rows) if row.ns))

    listed = (See("✓ clerk-A1: Check A1"), See("✓ clerk-ZZ: Check ZZ"))
    inside = (See("t › clerk-ZZ: Check ZZ (done)"), See('lookup_order("ZZ") → not found'))
    drive(on(sqlite_database), *listed, select_the_second, "enter", *inside, "escape", *listed, size=size)


def test_a_hand_off_reads_so_outside_and_inside(sqlite_database):
    swarm(sqlite_database.saver)
    inside = (See("t › triage (handed off to billing)"), See("→ tools transfer()  handed off to billing"))
    drive(
        on(sqlite_database),
        "G",
        See("↳ subgraph handed off to billing"),
        "tab enter",
        *inside,
        Miss("has not reported"),
    )


@pytest.mark.parametrize("size", SIZES)
def test_a_finished_run_shows_its_files_and_its_whole_reply(sqlite_database, size):
    say(deep_files.reporter(sqlite_database.saver), "# Report\n\n" + "Revenue rose. " * 12 + "The end.")
    first = (See("files  1 file  /r.md"), See("last reply"), See("The end."))
    drive(on(sqlite_database), *first, "2", See('/r.md  17 B  "Revenue was $90M."'), size=size)


def test_a_finished_run_shows_what_is_left_to_do_and_no_secret(sqlite_database):
    todos = [{"content": "Read", "status": "completed"}, {"content": "Write", "status": "pending"}]
    left = {"todos": todos, "api_key": "k3y-81Hq0Zp7", "login": {"password": "pw-93Lm2Xc8"}}
    schema = TypedDict("Left", dict.fromkeys(left, object))
    one_node(lambda _: left, sqlite_database.saver, schema).invoke({"todos": []}, CONFIG)
    screen = drive(on(sqlite_database), See("todos  1 of 2 completed  left: Write"), See("login  {password"))
    assert "81Hq0Zp7" not in screen
    assert "93Lm2Xc8" not in screen


def test_a_call_that_waits_for_approval_shows_its_arguments_and_no_warning(sqlite_database):
    support_chat(sqlite_database.saver)
    assert "⚠" not in drive(on(sqlite_database), See("run refund?"), See("amount  42"), "4", See("no result yet"))


def test_a_turn_that_was_tried_twice_counts_once(sqlite_database):
    graph = deep_files.agent([], sqlite_database.saver)
    say(graph, "One")
    first_turn = graph.get_state(CONFIG).config
    say(graph, "Two", first_turn)
    say(graph, "Two again", first_turn)
    drive(on(sqlite_database), See("Two again"), See("2 turns"))


@pytest.mark.parametrize("folds", [True, False])
@pytest.mark.parametrize("write", [support_chat, swarm])
def test_a_refolded_layout_is_the_one_that_would_be_made_anew(sqlite_database, write, folds):
    write(sqlite_database.saver)
    with explorer.open(sqlite_database.location) as database:
        history = database.history("t")
        history.load()
        first = TimelineLayout(history, folds=not folds)
        first.extend()
        rows = list(first.rows)
        for kept in history.ids:
            anew, refolded = TimelineLayout(history, folds=folds, kept=[kept]), first.refolded(folds=folds, kept=[kept])
            anew.extend()
            assert (refolded.rows, refolded.folded, refolded.heading(120)) == (
                anew.rows,
                anew.folded,
                anew.heading(120),
            )
            assert history.position(kept) in {row.position for row in refolded.rows}
        assert first.rows == rows
