"""The keys that filter and group the thread list."""

from explorer.tui.browser import Browser


def cycle_status(browser: Browser) -> None:
    browser.threads.cycle_status()
    browser.enter("threads")


def toggle_groups(browser: Browser) -> None:
    browser.threads.toggle_groups()
    browser.enter("threads")
