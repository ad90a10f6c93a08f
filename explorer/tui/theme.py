"""Colours. `display` names the terminal's eight, and these palettes keep them readable on a dark or a light theme."""

from rich.color import parse_rgb_hex
from rich.terminal_theme import TerminalTheme
from textual.theme import Theme

DARK = Theme(
    name="forge",
    primary="#7aa2f7",
    warning="#e5b567",
    error="#f47c8a",
    success="#8fcf7a",
    foreground="#d5d9e5",
    background="#14161c",
    surface="#1b1e27",
    panel="#262a36",
)


def _palette(colours: str) -> TerminalTheme:
    background, foreground, *named = map(parse_rgb_hex, colours.split())
    return TerminalTheme(background, foreground, list(named))


#                        behind text   black  red    green  yellow blue   magenta cyan  white
DARK_PALETTE = _palette("14161c d5d9e5 14161c f47c8a 8fcf7a e5b567 7aa2f7 c39df5 6fcfe0 d5d9e5")
LIGHT_PALETTE = _palette("e0e0e0 1f2328 1f2328 b3202c 1a6b2f 7d5700 0b53b8 7433c4 0a6a78 6e7781")
