"""A list with a cursor that draws only the lines in sight, so its length costs nothing."""

from typing import ClassVar, NamedTuple

from rich.style import Style
from rich.text import Text
from textual import events
from textual.binding import Binding, BindingType
from textual.geometry import Region, Size
from textual.message import Message
from textual.scroll_view import ScrollView
from textual.strip import Strip

_MARGIN = 2
_DIALOG_WIDTH = 116  # as in the stylesheet; also about that of a pane beside the thread list


def fit(text: Text | str, width: int, *, right: bool = False) -> Text:
    """A cell of exactly this width."""
    cell = Text(text) if isinstance(text, str) else Text.assemble(text)
    cell.truncate(max(width, 1), overflow="ellipsis")
    cell.align("right" if right else "left", max(width, 1))
    return cell


class _Frame(NamedTuple):
    """What the lines of one frame share. Textual works each of these out anew whenever it is asked."""

    top: int = 0
    line_width: int = 1
    width: int = 1
    style: Style = Style()


class LineList(ScrollView, can_focus=True):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("down,j", "move(1)"),
        Binding("up,k", "move(-1)"),
        Binding("pagedown,ctrl+d", "page(1)"),
        Binding("pageup,ctrl+u", "page(-1)"),
        Binding("home,g", "jump(0)"),
        Binding("end,G", "jump(-1)"),
        Binding("enter", "choose"),
    ]
    COMPONENT_CLASSES: ClassVar[set[str]] = {"line-list--cursor"}

    class Chosen(Message):
        pass

    def __init__(self) -> None:
        super().__init__()
        self.count = 0
        self.cursor = 0
        self.empty_text = ""
        self.row_height = 1
        """How many lines of the screen each item takes. Those after the first come from `extra_line`."""
        self._strips: dict[tuple[int, int], Strip] = {}
        self._frame = _Frame()

    @property
    def line_width(self) -> int:
        """The scrollbar's column is always kept free, so that text does not wrap anew when it appears."""
        return max((self.content_size.width or self._width_before_layout()) - 2, 1)

    @property
    def in_sight(self) -> range:
        """The indexes of the items that fit on the screen."""
        top = int(self.scroll_y) // self.row_height
        return range(top, top + self.size.height // self.row_height)

    @property
    def shows_cursor(self) -> bool:
        return True

    def _width_before_layout(self) -> int:
        return min(self.app.size.width, _DIALOG_WIDTH) - 4

    def line(self, index: int, width: int) -> Text:
        raise NotImplementedError

    def extra_line(self, index: int, width: int) -> Text:
        raise NotImplementedError

    def cursor_moved(self) -> None:
        """Called when the user has moved the cursor."""

    def announce(self, message: Message) -> None:
        # A message stops bubbling at its sender, which would be the panel whose handler is running.
        self.post_message(message.set_sender(self))

    def set_lines(self, count: int, cursor: int) -> None:
        """Shows other lines. The cursor keeps its height on the screen, but new lines at a visible top push it down."""
        height, is_in_sight = self.cursor - self.in_sight.start, self.cursor in self.in_sight
        self.count, self.cursor = count, max(min(cursor, count - 1), 0)
        self.virtual_size = Size(0, count * self.row_height)
        self._strips.clear()
        if is_in_sight and (self.scroll_y or self.cursor >= len(self.in_sight)):
            self.scroll_to_line(self.cursor - height)
        self.refresh()

    def move_to(self, index: int) -> None:
        index = max(min(index, self.count - 1), 0)
        if index != self.cursor:
            for changed in (self.cursor, index):
                self.refresh_lines(changed * self.row_height, self.row_height)
            self.cursor = index
            self.cursor_moved()
        self.show_cursor()

    def show_cursor(self) -> None:
        height = len(self.in_sight)
        margin = min(_MARGIN, max(height - 1, 0) // 2)
        if height:
            self.scroll_to_line(max(min(self.in_sight.start, self.cursor - margin), self.cursor + margin + 1 - height))

    def action_move(self, by: int) -> None:
        self.move_to(self.cursor + by)

    def action_page(self, by: int) -> None:
        self.move_to(self.cursor + by * max(len(self.in_sight) - 1, 1))

    def action_jump(self, index: int) -> None:
        self.move_to(index % max(self.count, 1))

    def action_choose(self) -> None:
        if self.count:
            self.announce(self.Chosen())

    def on_click(self, event: events.Click) -> None:
        offset = event.get_content_offset(self)
        if offset is not None and (index := (offset.y + int(self.scroll_y)) // self.row_height) < self.count:
            if index == self.cursor:
                self.action_choose()
            self.move_to(index)

    def on_resize(self) -> None:
        self.show_cursor()

    def watch_show_vertical_scrollbar(self) -> None:
        self.vertical_scrollbar.position = self.scroll_y

    def render_lines(self, crop: Region) -> list[Strip]:
        self._frame = _Frame(int(self.scroll_y), self.line_width, self.size.width, self.rich_style)
        return super().render_lines(crop)

    def render_line(self, y: int) -> Strip:
        top, width, full_width, style = self._frame
        number = top + y
        index, is_extra = divmod(number, self.row_height)
        line = self.extra_line if is_extra else self.line
        if index >= self.count:
            if y == 0 and self.empty_text:
                return self._strip(Text(f" {self.empty_text}", "dim italic")).apply_style(style)
            return Strip.blank(full_width, style)
        if index == self.cursor and self.shows_cursor:
            # The bar marks the cursor where there is no colour.
            strip = self._strip(Text.assemble(("▌", "blue"), line(index, width)))
            return strip.apply_style(self.get_component_rich_style("line-list--cursor"))
        if (number, width) not in self._strips:
            if len(self._strips) > 500:
                self._strips.clear()
            self._strips[number, width] = self._strip(Text.assemble(" ", line(index, width)))
        return self._strips[number, width].apply_style(style)

    def _strip(self, text: Text) -> Strip:
        segments = fit(text, self._frame.line_width + 1).render(self.app.console)
        return Strip(segments).adjust_cell_length(self._frame.width)

    def scroll_to_line(self, top: int) -> None:
        self.scroll_target_y = self.scroll_y = max(min(top, self.count - len(self.in_sight)) * self.row_height, 0)
