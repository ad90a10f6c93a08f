"""`threads`, `overview` and `search`: the tools that look at many threads."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from explorer.api.choosing import ThreadFilter, thread_filter
from explorer.api.database import STATUSES, ThreadSummary, by_cause
from explorer.api.findings import Finding, LeadingFindings, worth_grouping
from explorer.api.masked import MaskedSearch, Masker
from explorer.api.paging import packed
from explorer.api.stats import Stats
from explorer.api.values import format_path, looks_secret
from explorer.display.findings import totals
from explorer.display.stats import stats_notes
from explorer.display.text import counted, duration, error_line, name_counts
from explorer.errors import BadInput
from explorer.mcp.calls import Call, Reply
from explorer.mcp.wording import ago, cut, quoted

_AT_ONCE = 25
_ERROR, _TITLE, _EXAMPLES = 120, 60, 3
_FAR = 1000
_EXPLAIN = "explain(thread) gives more."


def _chosen(call: Call, thread: str | None, choice: Mapping[str, Any]) -> ThreadFilter:
    for key, value in choice.get("where", {}).items():
        if any(looks_secret(part, value) for part in key.split(".")):  # a match would confirm a guess
            raise BadInput("Threads cannot be chosen by a secret. Use another key of the metadata.")
    ids = {} if thread is None else {"ids": [call.database.thread(thread).thread_id]}
    return thread_filter(None, {**choice, **ids})


def _counts(found: Sequence[ThreadSummary], limit: int | None) -> str:
    counts = Counter(thread.status for thread in found)
    listed = ", ".join(f"{counts[status]:,} {status}" for status in STATUSES if counts[status])
    return (
        ("The newest " if len(found) == limit else "")
        + counted(len(found), "thread")
        + (f": {listed}" if listed else "")
    )


def threads(call: Call, **choice: Any) -> Reply:
    database = call.database
    found = packed(database.iter_summaries(_chosen(call, None, choice)), ThreadSummary)

    def lines() -> Iterator[str]:
        yield _counts(found, choice.get("limit"))
        for start in range(0, len(found), _AT_ONCE):
            call.tick()
            some = found[start : start + _AT_ONCE]
            titles, codes = database.titles(some), LeadingFindings(database.store).read(some)
            for thread in some:
                yield _thread_line(call, thread, titles[thread.thread_id], codes[thread.thread_id])

    return Reply(lines(), if_cut=_EXPLAIN)


def _thread_line(call: Call, thread: ThreadSummary, title: str | None, code: str) -> str:
    masker = call.secrets.masker(call.database, thread.thread_id) if thread.error or title else Masker()
    if title and title.endswith("…"):  # it was cut unmasked, perhaps inside a secret
        title = title.rpartition(" ")[0] + "…"
    at = cut(thread.node or name_counts(thread.next or ()), _TITLE)
    parts = [
        f"{quoted(thread.thread_id)} {thread.status}" + (f" at {at}" if at else ""),
        ago(thread.updated_at),
        code,
        cut(masker.text(error_line(thread.error)), _ERROR),
        title and f'"{cut(masker.text(title), _TITLE)}"',
    ]
    return " | ".join(filter(None, parts))


def overview(call: Call, of: str = "causes", thread: str | None = None, **choice: Any) -> Reply:
    database, chosen = call.database, _chosen(call, thread, choice)
    if of == "stats":
        return Reply(_stats_lines(database.stats(chosen, progress=call.tick)))
    if of == "findings":
        found = database.findings(chosen, progress=call.tick) if thread is None else call.history(thread).findings
        return Reply(_findings_lines(call, found))
    return Reply(_cause_lines(call, chosen), if_cut=f"threads(status) lists them. {_EXPLAIN}")


def _cause_lines(call: Call, chosen: ThreadFilter) -> Iterator[str]:
    found = packed(call.database.iter_summaries(chosen), ThreadSummary)
    yield _counts(found, chosen.limit)
    leading, worth = LeadingFindings(call.database.store), worth_grouping(found)
    for start in range(0, len(worth), 8 * _AT_ONCE):
        call.tick()
        leading.read(worth[start : start + 8 * _AT_ONCE])
    for cause, members in by_cause(found, leading.codes):
        masker = call.secrets.masker(call.database, members[0].thread_id)
        why = [cause.finding, cut(masker.text(error_line(cause.error)), 2 * _ERROR)]
        examples = ", ".join(quoted(member.thread_id) for member in members[:_EXAMPLES])
        what = f"{len(members):,}× {cause.status}" + (f" at {cut(cause.node, _TITLE)}" if cause.node else "")
        yield " | ".join(filter(None, (what, *why, f"{examples}, …" if members[_EXAMPLES:] else examples)))


def finding_line(call: Call, finding: Finding) -> str:
    masker = call.secrets.masker(call.database, finding.thread_id)
    checkpoint = call.database.history_or_outermost(finding.thread_id, finding.ns).short_id(finding.checkpoint_id)
    place = {"checkpoint": checkpoint, "ns": finding.ns, "path": finding.path and masker.text(finding.path)}
    repair = f" Repair: {masker.text(finding.repair)}" if finding.repair else ""
    blocks = " (a plain resume fails again)" if finding.blocks else ""
    where = " ".join(f"{key}={value}" for key, value in place.items() if value)
    return f"{finding.code}{blocks}: {masker.text(finding.message)}{repair} {where}".rstrip()


def _findings_lines(call: Call, found: Sequence[Finding]) -> Iterator[str]:
    yield totals(found) if found else "No findings."
    for finding in found:
        yield f"{quoted(finding.thread_id)} | {finding_line(call, finding)}"


def _stats_lines(stats: Stats) -> Iterator[str]:
    def table(heading: str, rows: Iterable[Sequence[object]]) -> Iterator[str]:
        if lines := [" | ".join(map(str, row)) for row in rows]:
            yield from (heading, *map(Masker().text, lines))

    def times(*seconds: float | None) -> list[str]:
        return ["?" if each is None else duration(each) for each in seconds]

    yield " ".join((f"{counted(stats.threads, 'thread')}, all branches and subgraphs.", *stats_notes(stats)))
    yield from table("tool | calls | errors", ((each.name, each.calls, each.errors) for each in stats.tools))
    for heading, totals_ in (("model", stats.models), ("agent", stats.agents if stats.agents[1:] else [])):
        rows = ((each.name or "(root)", each.calls, each.input_tokens, each.output_tokens) for each in totals_)
        yield from table(f"{heading} | calls | tokens in | out", rows)
    nodes = (
        (" › ".join((*n.inside, n.name)), n.runs, n.failures, *times(n.p50_seconds, n.p95_seconds, n.total_seconds))
        for n in stats.nodes
    )
    yield from table("node | runs | failed | p50 | p95 | total", nodes)


def search(call: Call, text: str, thread: str | None = None, **choice: Any) -> Reply:
    keys = call.database.thread_keys(_chosen(call, thread, choice))
    hits = MaskedSearch(call.database, call.secrets, text, keys, call.tick)

    def lines() -> Iterator[str]:
        place = None
        for hit in hits:
            if place != (place := (hit.thread_id, hit.ns)):
                yield quoted(hit.thread_id) + (f" ns={hit.ns}" if hit.ns else "")
            offset = f" offset={hit.offset}" if hit.offset > _FAR else ""
            yield f" {hit.checkpoint} {format_path(hit.path)}{offset}: {hit.excerpt}"
        if place is None:
            yield f"Nothing found in {counted(len(keys), 'thread')}."
        if hits.caveat:
            yield hits.caveat

    return Reply(lines(), if_cut="read(checkpoint, path) gives a whole value.")
