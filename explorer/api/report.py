"""Gathers what a report tells."""

from explorer.analysis.stats.counting import ThreadCount
from explorer.analysis.stats.totals import add_up
from explorer.api.history import History
from explorer.display.report.markdown import as_markdown
from explorer.display.report.page import as_page
from explorer.display.report.sections import Material, Sections
from explorer.history.threads import ThreadSummary
from explorer.storage.store import Store

_PAGE_SCALE = 20  # a page is scrolled, and not pasted


def write_report(store: Store, thread: ThreadSummary, *, html: bool) -> str:
    history = History.or_outermost(store, thread.thread_id)
    secrets = history.secrets.read_all()  # first, since summaries and findings are masked before they are cut
    count = ThreadCount(store, thread.thread_id)
    for row in store.scan([thread.thread_id]):
        count.add(row)
        del row  # it may be huge
    count.finish()
    origin = history.origin(history.head) if history.head.culprit else None
    stuck = History(store, thread.thread_id, origin.ns) if origin and origin.ns != history.ns else None
    material = Material(
        thread=thread,
        secrets=secrets,
        headline=history.headline(),
        findings=[(finding.code, finding.message) for finding in history.findings],
        path=list(history.ancestors(history.head))[::-1],
        checkpoints=len(history),
        stuck_inside=stuck.head if stuck else None,
        failures=count.runs.raised,
        inside=count.inside,
        stats=add_up(count.facts(), 1),
    )
    return as_page(Sections(material, _PAGE_SCALE).blocks()) if html else as_markdown(Sections(material).blocks())
