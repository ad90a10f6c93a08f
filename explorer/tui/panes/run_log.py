"""What runs have printed: progress, node output, model tokens and tracebacks."""

from rich.cells import cell_len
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
        self._open_text = ""

    @property
    def text(self) -> str:
        return "\n".join(line.plain for line in self._lines)

    def line(self, index: int, width: int) -> Text:
        return self._lines[index]

    def add_line(self, line: Text) -> None:
        self._open_stream = None
        self._add(self._wrapped(line))

    def add_text(self, text: str, style: str, stream: object) -> None:
        """Text that arrives in pieces. A piece continues the last line if that came from the same `stream`."""
        text = visible(text[-_LONGEST_CHUNK:], multiline=True)
        if self._lines and stream == self._open_stream:
            self._lines.pop()
            text = self._open_text + text
        *ended, last = text.split("\n")
        lines = [part for line in ([*ended, last] if last else ended) for part in self._wrapped(Text(line, style))]
        self._open_stream = stream if last else None
        # Wrapping drops the spaces at a line's end, and the next piece needs them.
        self._open_text = last[last.rfind(lines[-1].plain) :] if last else ""
        self._add(lines)

    def _wrapped(self, line: Text) -> list[Text]:
        fits = cell_len(line.plain) <= self.line_width and "\n" not in line.plain
        return [line] if fits else list(line.wrap(self.app.console, self.line_width))

    def _add(self, lines: list[Text]) -> None:
        follows = self.cursor >= self.count - 1
        self._lines += lines
        dropped = max(len(self._lines) - _KEPT_LINES, 0)
        del self._lines[:dropped]
        self.set_lines(len(self._lines), len(self._lines) if follows else self.cursor - dropped)
        if follows:
            self.scroll_to_line(self.count)
