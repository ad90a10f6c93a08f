"""Copies text, and says "Copied" only where something has confirmed it."""

import asyncio
import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from textual.app import App

from explorer.display.text import counted, visible

_LONGEST_QUOTE = 60
_PATIENCE_SECONDS = 2


def copy_text(app: App[Any], text: str) -> None:
    async def copy() -> None:
        # Without a terminal, as in a test, leave the desktop's clipboard alone.
        place = None if app.is_headless else await asyncio.to_thread(hand_over, text)
        what = visible(text, multiline=True) if len(text) <= _LONGEST_QUOTE else counted(len(text), "character")
        unconfirmed = f"Sent {what} to the terminal, which copies it only if it allows OSC 52."
        app.notify(f"Copied {what} to {place}." if place else unconfirmed, markup=False)

    app.copy_to_clipboard(text)  # by OSC 52, to which a terminal gives no answer
    app.run_worker(copy())


def hand_over(text: str) -> str | None:
    """Returns where a program has put the text, if one has."""
    for command, place in _programs():
        with suppress(OSError, subprocess.SubprocessError):
            # No pipes for the output: some stay in the background to serve the text.
            subprocess.run(
                command,
                input=text.encode(errors="replace"),
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                timeout=_PATIENCE_SECONDS,
                check=True,
            )
            return place
    return None


def _programs() -> Iterator[tuple[list[str], str]]:
    if sys.platform == "darwin" and not os.environ.get("SSH_CONNECTION"):
        yield ["pbcopy"], "the clipboard"
    if os.environ.get("WAYLAND_DISPLAY"):
        yield ["wl-copy"], "the clipboard"
    if os.environ.get("DISPLAY"):
        yield ["xclip", "-selection", "clipboard"], "the clipboard"
        yield ["xsel", "--clipboard", "--input"], "the clipboard"
    if os.environ.get("TMUX"):  # which by default drops a program's OSC 52
        yield ["tmux", "load-buffer", "-w", "-"], "tmux's paste buffer"
