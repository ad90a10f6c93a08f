"""The application: a theme, the main screen, the palette, and a dialog for errors."""

import os
from collections.abc import Iterable
from functools import partial
from typing import Any

from textual import events
from textual.app import App, SystemCommand
from textual.reactive import Reactive
from textual.screen import Screen

from explorer.api.database import Database
from explorer.api.watching import ThreadFeed
from explorer.tui import keys, theme
from explorer.tui.background import Failed
from explorer.tui.browser import Browser
from explorer.tui.key_queue import KeyQueue
from explorer.tui.options import ScreenOptions
from explorer.tui.pace import Pace
from explorer.tui.tabs import TABS


class Explorer(App[None]):
    TITLE = "forge-explorer"
    CSS_PATH = "explorer.tcss"
    ALLOW_SELECT = False

    ansi_theme_dark = Reactive(theme.DARK_PALETTE, init=False)
    ansi_theme_light = Reactive(theme.LIGHT_PALETTE, init=False)

    def __init__(self, database: Database, feed: ThreadFeed, options: ScreenOptions) -> None:
        """`feed` is `database.watch()`, which the caller may have begun to read while Textual was imported."""
        super().__init__()
        self.database, self._feed, self._options = database, feed, options
        self.pace = Pace()
        self.key_queue = KeyQueue(self, lambda: self.browser.awaits_dialog, self.pace)
        self.animation_level = "none"
        self.register_theme(theme.DARK)
        if not os.environ.get("TEXTUAL_THEME"):
            # Assigning the theme would have the stylesheet parsed a second time.
            self.set_reactive(App.theme, theme.DARK.name)
            self.stylesheet.set_variables(self.get_css_variables())

    def on_ready(self) -> None:
        self.pace.painted()

    def delay_update(self, delay: float = 0.05) -> None:
        """Textual stops painting until a timer fires, and skips that timer if a busy machine starts it late."""

    async def on_event(self, event: events.Event) -> None:
        is_typed = isinstance(event, events.Key | events.Paste) and not event.is_forwarded
        if not is_typed or self.key_queue.admits(event):
            await super().on_event(event)

    def get_default_screen(self) -> Screen[None]:
        self.browser = Browser(self.database, self._feed, self._options)
        return self.browser

    def get_system_commands(self, screen: Screen[Any]) -> Iterable[SystemCommand]:
        if screen is self.browser:
            for group in keys.available(can_write=self._options.can_write).values():
                for key in group:
                    yield SystemCommand(
                        f"{key.label.capitalize()} ({key.key})", key.help, partial(self.browser.action_command, key.key)
                    )
            for entry in keys.PALETTE_ONLY:
                if self._options.can_write or not entry.writes:
                    yield SystemCommand(
                        entry.label.capitalize(), entry.help, partial(self.browser.perform, entry.command)
                    )
            for number, name in enumerate(TABS, 1):
                yield SystemCommand(
                    f"{name} ({number})", "Show this view of the step", partial(self.browser.action_view, name)
                )
        yield SystemCommand("Change the theme", "Or set TEXTUAL_THEME", self.action_change_theme)

    def action_command_palette(self) -> None:
        from explorer.tui.palette import Palette

        if not isinstance(self.screen, Palette):
            self.push_screen(Palette(id="--command-palette"))

    def search_themes(self) -> None:
        from textual.theme import ThemeProvider

        from explorer.tui.palette import Palette

        self.push_screen(Palette([ThemeProvider], placeholder="Search for themes…"))

    def on_failed(self, message: Failed) -> None:
        from explorer.tui.dialogs.basic import FailuresDialog

        if isinstance(self.screen, FailuresDialog):
            self.screen.add(message.text)
        else:
            self.push_screen(FailuresDialog(message.text))
