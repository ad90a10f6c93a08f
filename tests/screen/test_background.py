"""Work off the screen's thread."""

import asyncio
import itertools
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

from explorer.tui.background import clean_up
from tests.support.screen import explorer_on, settle, until


def test_quitting_does_not_drop_a_clean_up_that_has_not_begun():
    closed, free = [], threading.Event()

    async def quit_while_it_waits():
        loop = asyncio.get_running_loop()
        loop.set_default_executor(ThreadPoolExecutor(1))
        loop.run_in_executor(None, free.wait)
        task = asyncio.create_task(clean_up(lambda: closed.append(True)))
        await asyncio.sleep(0)
        task.cancel()
        await asyncio.wait([task])
        free.set()

    asyncio.run(quit_while_it_waits())
    assert closed == [True]


def test_a_stall_as_the_palette_closes_does_not_stop_the_painting(sqlite_database, monkeypatch):
    def stall(app):
        jumps = itertools.count(step=0.1)  # as if the process lost the CPU between any two looks at the clock
        clock = SimpleNamespace(get_time=lambda: time.monotonic() + next(jumps))
        monkeypatch.setattr("textual.timer._time", clock)
        app.delay_update()
        app.call_later(monkeypatch.undo)

    async def run():
        async with explorer_on(sqlite_database.location).run_test() as pilot:
            await settle(pilot)
            stall(pilot.app)
            await until(pilot, lambda: not pilot.app._batch_count, "painting to go on")

    sqlite_database.saver.setup()
    asyncio.run(run())
