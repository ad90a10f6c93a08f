"""The panel around the thread list: its filters, and the reading of titles behind the screen."""

import time
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, ClassVar, NamedTuple

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical

from explorer.api.choosing import ThreadFilter
from explorer.api.database import STATUSES, Database, Status
from explorer.api.findings import LeadingFindings, worth_grouping
from explorer.api.paging import is_long
from explorer.api.watching import ListedThreads, ShelvedDetails, ThreadDetails
from explorer.errors import CannotRead, NotFound
from explorer.tui.background import Loader
from explorer.tui.panes.thread_list import Group, ThreadList, groups_of
from explorer.tui.panes.thread_query import ThreadQuery
from explorer.tui.panes.thread_sieve import ThreadSieve
from explorer.tui.widgets.line_list import LineList

if TYPE_CHECKING:
    from textual.widgets import Input

_BATCH = 100
_REST_SECONDS = 0.03
_REPORT_SECONDS = 0.3


class _View(NamedTuple):
    """What the filters leave."""

    threads: ListedThreads
    groups: list[Group] | None
    is_partial: bool
    """More threads may turn out to match."""


class ThreadPanel(Vertical):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("down", "leave_filter")]

    def __init__(self, database: Database, wanted: str | None) -> None:
        super().__init__(classes="panel")
        self.details = ThreadDetails(database.store)
        self._findings = LeadingFindings(database.store)
        self.list = ThreadList(self.details, self._findings.codes)
        self.list.empty_text = "Reading…"
        self.border_title = "Threads"
        self.threads = ListedThreads.none()
        self.status: Status | None = None
        self._filter: Input | None = None
        self._query = ThreadQuery()
        self._awaited = wanted
        self._is_listed = False
        self._loader, self._arranger = Loader(self, gives_way=True), Loader(self)
        self._store = database.store
        self._view = _View(self.threads, None, is_partial=True)
        self._sieve: ThreadSieve | None = None
        self._is_stale = self._wants_top = False

    @property
    def is_filtered(self) -> bool:
        return self._filter is not None or self.status is not None

    @property
    def chosen(self) -> ThreadFilter:
        """What a key for many threads acts on: those that the filters leave. Without filters, it is empty."""
        if not (self._query or self.status):
            return ThreadFilter()
        if not self._is_listed or self._view.is_partial:
            raise NotFound("The filter has not seen every thread yet. Try again in a moment.")
        return ThreadFilter(ids=[thread.thread_id for thread in self._view.threads])

    def compose(self) -> ComposeResult:
        yield self.list

    def show(self, threads: ListedThreads, total: int | None) -> None:
        self.threads, self._is_listed = threads, len(threads) == total
        self._refresh()
        self._read_details()

    def select(self, thread_id: str) -> None:
        """Puts the cursor on a thread, now or as soon as it is listed."""
        self._awaited, self.list.is_grouped = thread_id, False
        if self._view.threads.position_of(thread_id) is None:
            self.clear_filters()
        self._update()

    async def start_filter(self) -> None:
        from textual.widgets import Input

        if self._filter is None:
            self._filter = Input(placeholder="title, id, error or key=value", compact=True, id="filter")
            await self.mount(self._filter, before=self.list)
        self._filter.focus()

    def cycle_status(self) -> None:
        present = self.threads.statuses()
        options = [None, *(status for status in STATUSES if status in present or status == self.status)]
        self.status = options[(options.index(self.status) + 1) % len(options)]
        self._update()

    def toggle_groups(self) -> None:
        self.list.is_grouped = self._wants_top = not self.list.is_grouped
        self._update()
        if self.list.is_grouped:
            self._read_details()

    def clear_filters(self) -> None:
        if self._filter:
            if self._filter.has_focus:
                self.list.focus()
            self._filter.remove()
        self._filter = self.status = None
        self._query = ThreadQuery()
        self._update()

    def action_leave_filter(self) -> None:
        self.list.focus()

    def on_input_changed(self) -> None:
        self._query = ThreadQuery(self._filter.value if self._filter else "")
        self._update()
        self._read_details()

    def on_input_submitted(self) -> None:
        self.list.focus()

    def on_thread_list_selected(self) -> None:
        self._awaited = None

    def on_thread_list_untitled(self) -> None:
        if is_long(self.threads):  # of a short list, all titles are on their way
            self._read_details()

    def on_line_list_chosen(self, message: LineList.Chosen) -> None:
        if group := self.list.group:
            message.stop()
            self.list.opened ^= {group.cause}
            self._show_view(self._view)

    def _lacks_details(self) -> bool:
        if self._query.needs_metadata and self.details.without_metadata(self.threads):
            return True
        return bool(self._query and self.details.without_title(self.threads))

    def _read_details(self) -> None:
        self._loader.stream(
            self._details, lambda _: self._refresh() if self._query or self.list.is_grouped else self.list.redraw()
        )

    def _details(self) -> Iterator[None]:
        """Off the screen's thread. It yields whenever there is something new to draw."""
        details, due = self.details, 0.0
        with suppress(CannotRead):  # the watcher reports it, and its next list starts this again
            yield from self._titles_in_sight()
            to_group = self._findings.unread(worth_grouping(self.threads)) if self.list.is_grouped else []
            threads = () if is_long(self.threads) else self.threads  # a sieve reads what a long list's filter needs
            for unread, read in (
                (to_group, self._findings.read),
                (details.without_metadata(threads if self._query.needs_metadata else ()), details.read_metadata),
                (details.without_title(threads if self._is_listed else ()), details.read_titles),
            ):
                for start in range(0, len(unread), _BATCH):
                    self._loader.check()
                    read(unread[start : start + _BATCH])
                    if not self._query and unread is not to_group:
                        time.sleep(_REST_SECONDS)  # nobody waits for these, so keys go first
                    elif time.monotonic() > due:
                        due = time.monotonic() + _REPORT_SECONDS
                        yield
                    yield from self._titles_in_sight()
                # Even with nothing left to read: the work that this one replaced may have read it, and not reported.
                if unread or self._query:
                    yield

    def _titles_in_sight(self) -> Iterator[None]:
        for threads in (self.list.threads_in_sight(), self.list.threads_nearby()):
            if self.details.without_title(threads):
                self.details.read_titles(threads)
                yield
        if unread := self._findings.unread(self.list.threads_in_sight()):
            self._findings.read(unread)
            yield

    def _refresh(self) -> None:
        """After new data. Work on a long list is not begun anew, or on a busy database it would never end."""
        if self._arranger.is_busy:
            self._is_stale = True
        else:
            self._update(is_new_choice=False)

    def _update(self, *, is_new_choice: bool = True) -> None:
        threads = self.threads.with_status(self.status) if self.status else self.threads
        self._is_stale = False
        if is_long(self.threads) and (self._query or self.list.is_grouped):
            if is_new_choice:
                self._view = self._view._replace(is_partial=True)
                self.border_subtitle = "Looking…"
            views = partial(self._views, threads, self._sieve_for(threads), self.list.is_grouped, self._is_listed)
            self._arranger.stream(views, self._show_view, lambda: self._refresh() if self._is_stale else None)
            return
        self._arranger.cancel()
        if self._query:
            threads = threads.only(self._query.matches(list(threads), self.details))
        groups = groups_of(threads, self._findings.codes) if self.list.is_grouped else None
        self._show_view(_View(threads, groups, bool(self._query) and self._lacks_details()))

    def _sieve_for(self, threads: ListedThreads) -> ThreadSieve | None:
        if not self._query:
            return None
        if self._sieve is None or self._sieve.details.shelf is not threads.shelf:
            self._sieve = ThreadSieve(self._query, ShelvedDetails(self._store, threads.shelf))
        elif self._sieve.query is not self._query:
            self._sieve = ThreadSieve(self._query, self._sieve.details)
        return self._sieve

    def _views(
        self, threads: ListedThreads, sieve: ThreadSieve | None, is_grouped: bool, is_listed: bool
    ) -> Iterator[_View]:
        """Off the screen's thread."""
        with suppress(CannotRead):  # as for the details
            for found in sieve.sift(threads) if sieve else [(threads, False)]:
                self._arranger.check()
                if found:
                    matching, is_partial = found
                    groups = groups_of(matching, self._findings.codes) if is_grouped else None
                    yield _View(matching, groups, is_partial or not is_listed)

    def _show_view(self, view: _View) -> None:
        before, self._view = self._awaited or self.list.thread_id, view
        matching, groups, is_partial = view
        self.list.empty_text = "Looking…" if is_partial else "No thread matches." if self.threads else "No threads yet."
        self.list.show(matching, groups, before)
        self.set_class(self.list.is_grouped, "-grouped")
        self.border_title = " · ".join(
            filter(None, ("Threads", self.status, "by cause" if self.list.is_grouped else ""))
        )
        count = f"{len(matching):,}{' so far' if is_partial else ''} of {len(self.threads):,}"
        self.border_subtitle = count if self.is_filtered else ""
        now = self.list.thread_id
        if self._awaited is None and now != before:
            self.list.cursor_moved()
        elif self._awaited == now:
            self._awaited = None
            self.list.show_cursor()
        if self._wants_top:
            self._wants_top = False
            self.list.move_to(0)  # the worst cause
