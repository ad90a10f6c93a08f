"""What a report is made of. Stored text has types of its own, so that no writer can take it for markup."""

from collections.abc import Sequence
from typing import NamedTuple


class Code(NamedTuple):
    """Stored text within a line."""

    text: str


Line = Sequence[str | Code]
"""A plain `str` is the explorer's own words."""


class Heading(NamedTuple):
    level: int
    line: Line


class Paragraph(NamedTuple):
    line: Line
    is_note: bool = False


class Quote(NamedTuple):
    """Stored text of any number of lines, under a caption."""

    caption: Line
    text: str
    kind: str = ""
    """`human`, `ai`, `tool` or `error`, which a page shows as a colour."""


class Table(NamedTuple):
    """Each cell is one line, and may be stored text."""

    headings: Sequence[str]
    rows: Sequence[Sequence[str]]


Block = Heading | Paragraph | Quote | Table
