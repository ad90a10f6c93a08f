"""Drives the real app with key presses."""

import asyncio
import time
from typing import NamedTuple

import explorer
from explorer.api.actions import Settings
from explorer.tui.app import Explorer
from explorer.tui.options import ScreenOptions

PATIENCE = 30


class See(NamedTuple):
    """Waits until this text is on the screen."""

    text: str


class Miss(NamedTuple):
    """Waits until this text is not on the screen."""

    text: str


class Type(NamedTuple):
    text: str


def explorer_on(location, *, thread=None, read_only=False, is_demo=False, **settings):
    options = ScreenOptions(None if read_only else Settings(**settings), thread, is_demo)
    database = explorer.open(str(location))
    return Explorer(database, database.watch(), options)


def screen_text(app):
    return "\n".join(strip.text for strip in app.screen._compositor.render_strips())


async def until(pilot, condition, wanted):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline, f"Waited in vain for {wanted}:\n{screen_text(pilot.app)}"
        await pilot.pause(0.01)


async def settle(pilot):
    """Waits until the list has been read, and nothing is being worked out in the background."""
    app = pilot.app

    def is_idle():
        is_listed = app.browser.threads.list.empty_text != "Reading…"
        return is_listed and not app.key_queue.is_busy and all(w.group == "dialogs" for w in app.workers)

    calm = 0
    while calm < 3:  # one pane's result starts the next pane's work
        calm = calm + 1 if is_idle() else 0
        await until(pilot, is_idle, "the background work")
        await pilot.pause(0)


async def play(pilot, script):
    """A step is keys with spaces between them, a `Type`, a `See`, a `Miss`, or a function of the app."""
    app = pilot.app
    await settle(pilot)
    for step in script:
        if isinstance(step, See | Miss):
            await until(pilot, lambda step=step: (step.text in screen_text(app)) == isinstance(step, See), step)
            await pilot.pause(0)
        elif isinstance(step, Type):
            await pilot.press(*step.text)
        elif callable(step):
            step(app)
        else:
            for key in step.split():
                await pilot.press(key)
                await settle(pilot)
    await settle(pilot)
    for widget in app.screen.query("Input, TextArea"):
        widget.cursor_blink = False


def drive(app, *script, size=(160, 45)):
    """Returns the text of the last screen."""

    async def run():
        async with app.run_test(size=size, notifications=True) as pilot:
            await play(pilot, script)
            return screen_text(app)

    return asyncio.run(run())
