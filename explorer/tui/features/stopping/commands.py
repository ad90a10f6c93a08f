"""The keys that stop a run and quit."""

from rich.text import Text

from explorer.errors import NotFound
from explorer.tui.browser import Browser
from explorer.tui.dialogs.basic import ConfirmDialog


def stop_run(browser: Browser) -> None:
    if browser.stop_run is None:
        raise NotFound("Nothing is running.")
    browser.stop_run()


async def quit_app(browser: Browser) -> None:
    warning = Text("A run is going on. Quitting kills it; its thread can be resumed afterwards.")
    if not browser.stop_run or await browser.ask(ConfirmDialog("Quit?", warning, "kill it and quit")):
        browser.app.exit()
