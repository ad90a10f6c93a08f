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
    """Without the libraries' frames that only lead to the user's first one."""
    parts = _PART.findall(traceback)
    frames = [n for n, part in enumerate(parts) if part.startswith('  File "')]
    first = next((n for n in frames if not _LIBRARY_FRAME.match(parts[n])), None)
    if first is None or (skipped := first - frames[0]) < 2 or frames[skipped : skipped + 1] != [first]:
        return traceback
    return "\n".join([*parts[: frames[0]], f"  … {counted(skipped, 'frame')} in libraries", *parts[first:]])


def _folded(frames: list[str]) -> Node:
    label = Text(f"{counted(len(frames), 'frame')} in libraries", "dim")
    return Node("libraries", label, lambda width: wrapped("\n".join(frames), width))
