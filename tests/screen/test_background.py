"""Work off the screen's thread."""

import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor

from explorer.tui.background import clean_up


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
