import pytest

import explorer
from tests.support.agent_threads import deep_agent, support_chat, swarm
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
