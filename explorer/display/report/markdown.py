"""A report as Markdown. Stored text stands only in code, between more backticks than it holds."""

import re
from collections.abc import Iterable

from rich.cells import cell_len

from explorer.display.report.blocks import Block, Code, Heading, Line, Paragraph, Quote, Table


def as_markdown(blocks: Iterable[Block]) -> str:
    return "\n".join(f"{_block(block)}\n" for block in blocks)


def _block(block: Block) -> str:
    match block:
        case Heading():
            return f"{'#' * block.level} {_line(block.line)}"
        case Paragraph():
            return f"> {_line(block.line)}" if block.is_note else _line(block.line)
        case Quote():
            return "\n\n".join(filter(None, (_line(block.caption), block.text and _fenced(block.text))))
        case Table():  # renderers disagree on how a cell of a real table holds a `|`
            rows = [block.headings, *block.rows]
            widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
            lines = ("  ".join(c + " " * (w - cell_len(c)) for c, w in zip(row, widths, strict=True)) for row in rows)
            return _fenced("\n".join(map(str.rstrip, lines)))


def _line(line: Line) -> str:
    return "".join(_span(part.text) if isinstance(part, Code) else part for part in line)


def _span(text: str) -> str:
    ticks, space = _backticks(text, 1), " " if "`" in text or not text else ""
    return f"{ticks}{space}{text}{space}{ticks}"


def _fenced(text: str) -> str:
    fence = _backticks(text, 3)
    return f"{fence}text\n{text}\n{fence}"


def _backticks(text: str, fewest: int) -> str:
    return "`" * max([fewest, *(len(run) + 1 for run in re.findall("`+", text))])
