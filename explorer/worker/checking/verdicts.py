"""Turns the differences between a thread's head and a graph into one verdict."""

from typing import Any, NamedTuple

from langgraph.channels import EphemeralValue, UntrackedValue

from ..conventions import START
from ..errors import describe, place_of
from ..graphs import likely
from ..graphs.fit import Fit, class_drifts, compare, drifts_at, required_keys
from ..graphs.snapshot import Snapshot
from ..graphs.stand_in import is_stand_in
from ..graphs.thread import LoadedThread
from ..protocol import Drift, VerdictName
from ..remedies import Advice

_STALLS = " The thread would stop at its next breakpoint again and again."


class Judgment(NamedTuple):
    verdict: VerdictName
    advice: tuple[Advice, ...] = ()
    ns: str = ""
    checkpoint_id: str | None = None
    """None for the head."""


FITS = Judgment("fits")


def unknown(text: str) -> Judgment:
    return Judgment("unknown", (Advice(text),))


def fit_of(thread: LoadedThread, memories: list[str]) -> Fit:
    """As for an action, and also for the next input. `memories` are the subgraphs with `checkpointer=True`."""
    fit = compare(thread)
    if (head := fit.snapshot) and not head.tasks and head.has_state and (rejection := _on_new_input(head)):
        head.state_error, lacking = rejection
        fit.drifts = [*drifts_at(head, lacking), *class_drifts(thread)]
    for ns in memories:
        if thread.heads.head(ns):
            inside = ns.replace("|", "/")
            fit.drifts += [
                drift for drift in compare(thread, ns).drifts if drift.within in (inside, "") and _is_kept(drift)
            ]
    return fit


def _is_kept(drift: Drift) -> bool:
    """Of a memory's differences, those that its next call meets. The graphs around it have moved on."""
    return drift.kind in ("class", "field") or bool(drift.within)


def _on_new_input(head: Snapshot) -> tuple[str, tuple[str, ...]] | None:
    """With no task due, nothing has validated the state. This is the next turn's error, and the keys that it lacks."""
    graph, builder = head.graph, head.graph.builder  # type: ignore[attr-defined]
    certain = {end for start, end in builder.edges if start == START} | head.saved.checkpoint["versions_seen"].keys()
    for name in sorted(likely.following(graph, [START]) & certain & builder.nodes.keys()):
        node: Any = graph.nodes[name]
        lacking = [key for key in required_keys(builder.nodes[name].input_schema) if key not in head.values]
        # Such a key is never stored, so the application gives it with each input.
        if not node.mapper or any(_is_passing(graph.channels.get(key)) for key in lacking):
            continue
        try:
            node.mapper({key: value for key, value in head.values.items() if key in node.channels})
        except Exception as error:
            return describe(error) + place_of(error), tuple(lacking)
    return None


def _is_passing(channel: object) -> bool:
    return channel is None or isinstance(channel, EphemeralValue | UntrackedValue) or not hasattr(channel, "update")


def judge(fit: Fit) -> Judgment:
    is_rejected = bool(fit.snapshot and _is_rejected(fit.snapshot))
    found = {drift: verdict for drift in fit.drifts if (verdict := _verdict(drift, is_rejected=is_rejected)) != "fits"}
    if not found:
        return _unless_hidden(fit.snapshot) if fit.snapshot else FITS
    worst_first = sorted(found, key=lambda drift: found[drift] != "breaks")
    advice = (
        drift.advice._replace(text=drift.advice.text + _STALLS) if drift.stalls and not _stops(drift) else drift.advice
        for drift in worst_first
    )
    return Judgment(found[worst_first[0]], tuple(dict.fromkeys(advice)))


def _unless_hidden(head: Snapshot) -> Judgment:
    """An unfinished subagent whose graph is not found has been compared with nothing."""
    for task in head.all_tasks():
        if is_stand_in(task.snapshot.graph):
            return unknown(
                f"It stopped in {task.label}, whose graph cannot be found without running the code that calls it. "
                "Build that graph once, outside that code."
            )
    return FITS


def _is_rejected(snapshot: Snapshot) -> bool:
    calls = (call for task in snapshot.tasks if not task.output for call in task.calls)
    return bool(snapshot.state_error) or any(map(_is_rejected, calls))


def _stops(drift: Drift) -> bool:
    return drift.effect == "breaks" and drift.kind != "key"


def _verdict(drift: Drift, *, is_rejected: bool) -> VerdictName:
    """An action also refuses to leave a renamed key behind. LangGraph itself runs on without it."""
    if drift.stalls or _stops(drift) or (drift.effect == "breaks" and is_rejected):
        return "breaks"
    return "fits" if drift.effect == "none" else "loses-data"
