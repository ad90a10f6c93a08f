"""Textual's command palette, made safe against keys that arrive faster than it opens and closes."""

from textual import on
from textual.await_complete import AwaitComplete
from textual.command import CommandList, CommandPalette
from textual.message import Message
from textual.widgets import Input, OptionList


class Palette(CommandPalette):
    @on(Input.Changed)
    @on(Input.Submitted)
    @on(OptionList.OptionSelected)
    def _drop_once_closed(self, message: Message) -> None:
        """A second Enter would run the command again."""
        if not self.is_active:
            message.prevent_default().stop()

    def dismiss(self, result: None = None) -> AwaitComplete:
        # Textual closes the topmost screen, whichever that is by now.
        return super().dismiss(result) if self.is_active else AwaitComplete()

    def _action_command_list(self, action: str) -> None:
        # A list that has not been laid out has no pages.
        if not action.startswith("page_") or self.query_one(CommandList).scrollable_content_region:
            super()._action_command_list(action)
