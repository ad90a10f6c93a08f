"""A traceback in which the user's own frames show and those of libraries are folded."""

import re
from itertools import groupby
from pathlib import Path

from rich.text import Text

from explorer.display.outline import Node, wrapped
from explorer.display.text import counted

# A part is a frame with its source lines, or any other line.
_PART = re.compile(r'^  File ".*(?:\n    .*)*|^.+', re.MULTILINE)
_EXPLORER = re.escape(str(Path(__file__).parents[1]))
_LIBRARY_FRAME = re.compile(rf'  File "(<frozen |{_EXPLORER}/|[^"]*/((site|dist)-packages|lib/python3[^/]*)/)')


def traceback_nodes(traceback: str, width: int) -> list[Node]:
    nodes, here = [], f'  File "{Path.cwd()}/'
    for in_library, group in groupby(_PART.findall(traceback), lambda part: bool(_LIBRARY_FRAME.match(part))):
        parts = list(group)
        nodes += [_folded(parts)] if in_library else wrapped("\n".join(parts).replace(here, '  File "'), width)
    for number, node in enumerate(nodes):
        node.key = number
    return nodes


def from_users_code(traceback: str) -> str:
    """The libraries' frames are only counted, but for the one that raised."""
    parts = _PART.findall(traceback)
    if all(_LIBRARY_FRAME.match(part) for part in parts if part.startswith('  File "')):
        return traceback
    shown: list[str] = []
    at = 0
    for in_library, group in groupby(parts, lambda part: bool(_LIBRARY_FRAME.match(part))):
        run = list(group)
        at += len(run)
        kept = [] if at < len(parts) and parts[at].startswith('  File "') else run[-1:]
        hidden = len(run) - len(kept)
        shown += [f"  … {counted(hidden, 'frame')} in libraries", *kept] if in_library and hidden > 1 else run
    return "\n".join(shown)


def _folded(frames: list[str]) -> Node:
    label = Text(f"{counted(len(frames), 'frame')} in libraries", "dim")
    return Node("libraries", label, lambda width: wrapped("\n".join(frames), width))
