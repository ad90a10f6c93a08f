"""The key that lists the keys."""

from explorer.tui.browser import Browser
from explorer.tui.features.help.dialog import HelpDialog


def show_help(browser: Browser) -> None:
    browser.app.push_screen(HelpDialog(can_write=browser.options.can_write))
