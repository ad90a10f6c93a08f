"""An outline whose rows are built only when they are opened, and worded only when they are seen."""

from collections.abc import Callable, Container, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

from explorer.display.text import visible
from explorer.history.tasks import Task
from explorer.values.model import ABSENT, Value
from explorer.values.paths import Path

T = TypeVar("T")

Address = tuple[Hashable, ...]

INDENT = 2
_PAGE = 2000
TEXT_PAGE = 8000
_CONSOLE = Console(width=200, color_system=None)


@dataclass(slots=True)
class Node:
    key: Hashable
    """Tells it from its siblings, so that the cursor and what is open survive from step to step."""
    label: Text | Callable[[], Text]
    children: Callable[[int], Sequence["Node"]] | None = None
    """Takes the width that is left, for text that wraps."""
    is_open: bool = False
    value: Value = ABSENT
    path: Path | None = None
    """Where the value is in the state."""
    task: Task | None = None
    open_label: Callable[[], Text] | None = None
    """A shorter label for when the children show, and would repeat it."""
    is_landing: bool = False
    """Whether the cursor starts here."""
    is_trouble: bool = False
    """Whether it shows a task's error or question."""
    holds: Container[object] = ()
    """On a page of a long list: the keys inside."""

    @property
    def text(self) -> Text:
        return self.label if isinstance(self.label, Text) else self.label()

    @property
    def open_text(self) -> Text:
        return self.open_label() if self.open_label else self.text


class Row(NamedTuple):
    address: Address
    node: Node
    is_open: bool


def note(text: str) -> Node:
    return Node(text, Text(visible(text), "dim italic"))


def paged(keys: Sequence[T], make: Callable[[T], Node], start: int = 0) -> list[Node]:
    """A node for each key or, if they are many, for each page of them."""
    if len(keys) <= _PAGE:
        return [make(key) for key in keys]
    size = _PAGE // 2

    def page(offset: int) -> Node:
        inside, first = keys[offset : offset + size], start + offset
        label = Text(f"{first:,} to {first + len(inside) - 1:,}", "dim")
        return Node(("page", first), label, lambda _: paged(inside, make, first), holds=inside)

    return [page(offset) for offset in range(0, len(keys), size)]


def wrapped(text: str, width: int, style: str = "") -> list[Node]:
    """Stored text as lines. Of a very long one, only the first part is open."""
    if len(text) > TEXT_PAGE:

        def part(start: int) -> Node:
            end = min(start + TEXT_PAGE, len(text))
            label = Text(f"characters {start:,} to {end:,} of {len(text):,}", "dim")
            return Node(start, label, lambda width: wrapped(text[start:end], width, style), is_open=start == 0)

        return paged(range(0, len(text), TEXT_PAGE), part)
    lines: list[Text] = []
    for line in visible(text, multiline=True).split("\n"):
        styled = Text(line, style)
        lines += [styled] if cell_len(line) <= width else styled.wrap(_CONSOLE, max(width, 8))
    return [Node(("line", number), line) for number, line in enumerate(lines)]


def flatten(nodes: Sequence[Node], width: int, toggled: Mapping[Address, bool], under: Address = ()) -> list[Row]:
    """The rows that show, given what the reader has opened and closed."""
    rows = []
    for node in nodes:
        address = (*under, node.key)
        is_open = node.children is not None and toggled.get(address, node.is_open)
        rows.append(Row(address, node, is_open))
        if node.children and is_open:
            rows += flatten(node.children(width - INDENT), width - INDENT, toggled, address)
    return rows


def address_of(nodes: Sequence[Node], path: Path, width: int, depth: int = 0) -> Address:
    """The keys that lead to the value at `path`, or as near to it as the outline goes."""
    for node in nodes:
        is_page = depth < len(path) and path[depth] in node.holds
        if is_page or (node.path and len(node.path) > depth and node.path == path[: len(node.path)]):
            if node.path == path or not node.children:
                return (node.key,)
            return (node.key, *address_of(node.children(width), path, width, len(node.path or path[:depth])))
    return ()


def opened_down_to(address: Address) -> dict[Address, bool]:
    return {address[:depth]: True for depth in range(1, len(address))}


def printed(nodes: Sequence[Node], width: int, depth: int) -> Iterator[Text]:
    """The outline as lines, with what is open by default and everything down to `depth`."""
    for node in nodes:
        is_open = node.is_open or (depth > 0 and not node.holds)
        yield node.open_text if node.children and is_open else node.text
        if node.children and is_open:
            inner = printed(node.children(width - INDENT), width - INDENT, depth - 1)
            yield from (Text(" " * INDENT) + line for line in inner)
