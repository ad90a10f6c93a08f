"""A dialog of forms, one below the other. Each field sits under what it is about."""

from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import ClassVar, NamedTuple, TypeVar

from textual import on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, VerticalScroll
from textual.events import DescendantFocus
from textual.widgets import Static

from explorer.display.outline import Node, Row
from explorer.display.text import safe_text, visible
from explorer.errors import Refusal
from explorer.tui.dialogs.basic import Dialog
from explorer.tui.dialogs.editing import Editor, edit_outside
from explorer.tui.remedies import ON_SCREEN
from explorer.tui.widgets.choice import Choice
from explorer.tui.widgets.outline import Outline

T = TypeVar("T")
Values = Mapping[Hashable, str]
"""What is typed or chosen, by the key of each field that shows. Fields that are left as they were are not in it."""

RAW = "raw"
"""The key of the field that takes the place of a form's others."""
_LABEL_WIDTH = 28
_FRAME_LINES = 6  # the border, the keys and a problem


class Field(NamedTuple):
    key: Hashable
    label: str
    hint: str = ""
    initial: str = ""
    options: tuple[str, ...] = ()
    when: tuple[Hashable, str] | None = None
    """It shows only while that field has this value."""


class Form(NamedTuple):
    parts: Sequence[Node | Field]
    raw: Field | None = None
    """For JSON, where the fields will not do."""
    as_json: Callable[[Values], str] = lambda _: ""
    """What `raw` starts with."""
    starts_raw: bool = False


class _About(Outline):
    """As tall as its text, up to its share of the dialog. Only then does it scroll, and take the focus."""

    def __init__(self, node: Node, most: int) -> None:
        super().__init__()
        self._node, self._most, self.can_focus = node, most, False

    @property
    def shows_cursor(self) -> bool:
        return self.has_focus

    def on_mount(self) -> None:
        self.show_nodes([self._node])

    def on_resize(self) -> None:
        self.show_nodes([self._node])

    def show_rows(self, rows: list[Row], cursor: int) -> None:
        super().show_rows(rows, cursor)
        self.styles.height = min(len(rows), self._most)
        self.can_focus |= len(rows) > self._most or any(row.node.children and not row.is_open for row in rows)


class _FieldRow(Horizontal):
    def __init__(self, form: int, field: Field, text: str, label_width: int) -> None:
        self.form, self.field = form, field
        self.control: Choice | Editor = (
            Choice(field.options, text, field.hint)
            if field.options
            else Editor(text, compact=True, highlight_cursor_line=False, placeholder=visible(field.hint))
        )
        self.label = Static(safe_text(field.label), classes="label")
        self.label.styles.width = label_width
        super().__init__(self.label, self.control, classes="field")


class FormDialog(Dialog[T]):
    """`typed` outlives the dialog, so that a rejected form comes back as it was filled in."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("ctrl+s", "submit", priority=True),
        Binding("ctrl+t", "switch_raw", priority=True),
        Binding("ctrl+o", "open_editor", priority=True),
        Binding("pagedown", "page(1)", priority=True),
        Binding("pageup", "page(-1)", priority=True),
        Binding("down", "app.focus_next"),
        Binding("up", "app.focus_previous"),
    ]
    AUTO_FOCUS = ""

    def __init__(
        self,
        title: str,
        forms: Sequence[Form],
        read: Callable[[list[Values]], T],
        typed: dict[Hashable, str],
        problem: str,
    ) -> None:
        """`read` gets each form's values, and raises a `Refusal` if they will not do."""
        super().__init__(title)
        self._forms, self._read, self._typed = forms, read, typed
        self._rows: list[_FieldRow] = []
        self._problem = Static(classes="problem")
        self._show_problem(problem)

    def body(self) -> ComposeResult:
        with VerticalScroll(id="forms", can_focus=False):
            yield from self._parts()
        yield self._problem

    def _parts(self) -> Iterator[_About | _FieldRow]:
        parts = [(n, part) for n, form in enumerate(self._forms) for part in (*form.parts, form.raw) if part]
        fields = [part for _, part in parts if isinstance(part, Field)]
        width = min(max(len(field.label) for field in fields), _LABEL_WIDTH) + 4
        room = self.app.size.height - _FRAME_LINES - sum(not field.when for field in fields)
        share = max(room // max(len(parts) - len(fields), 1) - 1, 8)
        for number, part in parts:
            if isinstance(part, Field):
                self._rows.append(_FieldRow(number, part, self._typed.get((number, part.key), part.initial), width))
                yield self._rows[-1]
            else:
                yield _About(part, share)

    def on_mount(self) -> None:
        self._show_fields()
        self._enter(self._shown()[0])

    def _shown(self) -> list[_FieldRow]:
        return [row for row in self._rows if row.display]

    @property
    def _row(self) -> _FieldRow | None:
        return next((row for row in self._rows if row.control is self.focused), None)

    def _is_raw(self, form: int) -> bool:
        return bool(self._typed.get(("is raw", form), self._forms[form].starts_raw))

    def _values(self, form: int) -> Values:
        rows = (row for row in self._shown() if row.form == form)
        return {row.field.key: row.control.text for row in rows if row.control.text != row.field.initial}

    @on(Choice.Changed)
    def _show_fields(self) -> None:
        texts = {(row.form, row.field.key): row.control.text for row in self._rows}
        for row in self._rows:
            when = row.field.when
            is_wanted = not when or texts[row.form, when[0]] == when[1]
            row.display = is_wanted and (row.field.key == RAW) == self._is_raw(row.form)
        self._show_hints()

    @on(DescendantFocus)
    def _show_hints(self) -> None:
        row = self._row
        for each in self._rows:
            each.label.set_class(each is row, "-current")
        if row is None:
            return
        is_last, has_raw = row is self._shown()[-1], self._forms[row.form].raw
        count = min(len(row.field.options), 9)
        self.key_bar.show(
            [
                *([(f"← → 1…{count}" if count > 1 else "→", "choose")] if count else []),
                *([("enter", "rehearse")] if is_last else [("enter", "next"), ("ctrl+s", "rehearse")]),
                *([] if count else [("ctrl+j", "new line"), ("ctrl+o", "$EDITOR")]),
                *([("ctrl+t", "form" if self._is_raw(row.form) else "JSON")] if has_raw else []),
                ("esc", "cancel"),
            ]
        )

    def _enter(self, row: _FieldRow) -> None:
        self.set_focus(row.control)
        if isinstance(row.control, Editor) and row.control.document.line_count == 1:
            row.control.move_cursor(row.control.document.end)
            if row.field.when:  # an argument is short, and more often replaced than amended
                row.control.select_all()

    @on(Choice.Entered)
    @on(Editor.Entered)
    def _go_on(self) -> None:
        shown, row = self._shown(), self._row
        if row in shown[:-1]:
            self._enter(shown[shown.index(row) + 1])
        else:
            self.action_submit()

    def action_submit(self) -> None:
        self._typed |= {(row.form, row.field.key): row.control.text for row in self._rows}
        try:
            self.finish(self._read([self._values(form) for form in range(len(self._forms))]))
        except Refusal as refusal:
            self._show_problem(refusal.worded(ON_SCREEN))

    def action_switch_raw(self) -> None:
        if (row := self._row) is None or not self._forms[row.form].raw:
            return
        form, becomes_raw = row.form, not self._is_raw(row.form)
        raw = next(each.control for each in self._rows if each.form == form and each.field.key == RAW)
        if becomes_raw and isinstance(raw, Editor):
            with suppress(Refusal):  # a form that is half filled in has no JSON yet
                raw.load_text(self._forms[form].as_json(self._values(form)) or raw.text)
        self._typed["is raw", form] = "yes" if becomes_raw else ""
        self._show_fields()
        self._enter(next(each for each in self._shown() if each.form == form))

    def action_open_editor(self) -> None:
        if isinstance(self.focused, Editor) and (refusal := edit_outside(self.focused)):
            self._show_problem(refusal.worded(ON_SCREEN))

    def action_page(self, by: int) -> None:
        """Scrolls the text above the field if that is cut short, and else the whole dialog."""
        forms, row = self.query_one("#forms"), self._row
        above = forms.children[: forms.children.index(row)] if row else [self.focused]
        about = next((each for each in reversed(above) if isinstance(each, _About)), None)
        scrolled = about if about and about.max_scroll_y else forms
        scrolled.scroll_relative(y=by * (scrolled.size.height - 1), animate=False)

    def _show_problem(self, problem: str) -> None:
        self._problem.update(safe_text(problem, multiline=True))
        self._problem.display = bool(problem)
