"""Why a plain resume would only fail or loop again."""

from explorer.analysis.findings.finding import Finding
from explorer.errors import Advice, Remedy
from explorer.history.state_reader import StateReader
from explorer.history.subgraphs import subgraphs_of
from explorer.history.timeline import Timeline


def blocker(root: Timeline) -> Finding | None:
    from explorer.analysis.findings.examine import examine

    found = examine(StateReader(root), subgraphs_of(root.store, root.thread_id), quick=True)
    # A rehearsal has the reducers, and so knows for certain whether two writes conflict.
    return next((each for each in found if each.blocks and each.code != "conflicting-writes"), None)


def reason_to_skip(finding: Finding) -> Advice:
    """The same for every thread with this fault, so that they are listed together."""
    if finding.code == "loop":
        return Advice("It is in a loop, and would only go round again.")
    return Advice(f"It would fail the same way: {finding.code}.", Remedy.MEND)


def warning(finding: Finding) -> Advice:
    said = f"{finding.message.removesuffix('.')}."
    if finding.code == "loop":
        return Advice(f"{said} Unless its code has changed, it will go round again.")
    text = f"{said} Unless your code now deals with that, it will fail the same way."
    if finding.code == "nul-byte":
        return Advice(f"{said} This would fail the same way.", Remedy.REPLACE_RESULT, finding.subject)
    return Advice(text, Remedy.MEND)
