"""What runs have printed: progress, node output, model tokens and tracebacks."""

from rich.cells import chop_cells
from rich.text import Text

from explorer.display.text import visible
from explorer.tui.widgets.line_list import LineList

_KEPT_LINES = 20_000
_LONGEST_CHUNK = 100_000


class RunLog(LineList):
    def __init__(self) -> None:
        super().__init__()
        self.empty_text = "Nothing has run yet. A run's output, tokens and tracebacks appear here."
        self._lines: list[Text] = []
        self._open_stream: object = None

    @property
    def text(self) -> str:
        return "\n".join(line.plain for line in self._lines)

    def line(self, index: int, width: int) -> Text:
        return self._lines[index]

    def add_line(self, line: Text) -> None:
        self._open_stream = None
        self._add(list(line.wrap(self.app.console, self.line_width)))

    def add_text(self, text: str, style: str, stream: object) -> None:
        """Text that arrives in pieces. A piece continues the last line if that came from the same `stream`."""
        begun = self._lines.pop().plain if self._lines and stream == self._open_stream else ""
        lines = (begun + visible(text[-_LONGEST_CHUNK:], multiline=True)).split("\n")
        self._open_stream = stream if lines[-1] else None
        complete = lines if lines[-1] else lines[:-1]
        self._add([Text(part, style) for line in complete for part in chop_cells(line, self.line_width) or [""]])

    def _add(self, lines: list[Text]) -> None:
        follows = self.cursor >= self.count - 1
        self._lines += lines
        dropped = max(len(self._lines) - _KEPT_LINES, 0)
        del self._lines[:dropped]
        self.set_lines(len(self._lines), len(self._lines) if follows else self.cursor - dropped)
        if follows:
            self.scroll_to_line(self.count)
