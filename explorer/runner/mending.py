"""Turns a thread's findings into one fork, and does that for many threads."""

from collections.abc import Iterable, Sequence

from explorer.analysis.findings.finding import Finding
from explorer.errors import NotFound, Rejected, ThreadMoved
from explorer.history.threads import ThreadSummary, describe_threads
from explorer.runner.actions import Action, Edit, Fork
from explorer.runner.batch import Batch
from explorer.runner.sessions import JOBS
from explorer.runner.settings import Settings
from explorer.storage.store import Store

_ORDER = {"set": 0, "remove": 1, "insert": 2}


def mended_together(findings: Iterable[Finding]) -> list[Finding]:
    """Those that one fork repairs. It can edit one namespace, so the outermost goes first."""
    repairable = [finding for finding in findings if finding.repair]
    ns = min((finding.ns for finding in repairable if finding.mends), key=len, default="")
    return [finding for finding in repairable if finding.ns == ns or not (finding.mends or (ns and finding.rerun))]


def repairing(findings: Sequence[Finding], thread: ThreadSummary, *, run: bool = False) -> Fork:
    """With `run`, a thread goes on if it has work to do and no question waits."""
    if not (chosen := mended_together(findings)):
        why = f"No repair is known for {findings[0].code}." if findings else "Nothing is wrong with this thread."
        raise NotFound(why)
    edited = next((finding for finding in chosen if finding.mends), None)
    # From the end of each list, so that no edit moves the place of the next. Inserts at one place keep their order.
    mends = [mend for finding in chosen for mend in finding.mends][::-1]
    mends.sort(key=lambda mend: (-mend.index, _ORDER[mend.operation]))
    ask_again = tuple(str(finding.task_id) for finding in chosen if finding.code == "bad-answer")
    return Fork(
        thread.thread_id,
        ns=edited.ns if edited else "",
        head_id=thread.checkpoint_id,
        edits=tuple(Edit(mend.operation, mend.path, mend.text) for mend in mends),
        keep_schedule=True,
        keep_questions=True,
        ask_again=ask_again,
        rerun=any(finding.rerun for finding in chosen),
        run=run and thread.status in ("failed", "pending") and not ask_again,
    )


class MendAll(Batch):
    def __init__(
        self, location: str, settings: Settings, findings: Iterable[Finding], *, run: bool, jobs: int = JOBS
    ) -> None:
        super().__init__(location, settings, jobs=jobs)
        self._run = run
        self._findings: dict[str, list[Finding]] = {}
        for finding in findings:
            self._findings.setdefault(finding.thread_id, []).append(finding)

    def threads(self, store: Store) -> Sequence[ThreadSummary]:
        keys = {key.thread_id: key for key in store.thread_keys(list(self._findings))}
        return describe_threads(store, [keys[thread_id] for thread_id in self._findings if thread_id in keys])

    def action_for(self, store: Store, thread: ThreadSummary) -> Action:
        findings = self._findings[thread.thread_id]
        if not any(finding.repair for finding in findings):
            raise Rejected(f"No repair is known for {findings[0].code}.")
        return checked_repair(store, findings, thread, run=self._run)


def checked_repair(store: Store, findings: Sequence[Finding], thread: ThreadSummary, *, run: bool) -> Fork:
    """A repair's indexes hold only for the checkpoint that was examined."""
    for finding in mended_together(findings):
        if store.checkpoint_ids(thread.thread_id, finding.ns)[:1] != [finding.checkpoint_id]:
            raise ThreadMoved("It has moved since it was examined.")
    return repairing(findings, thread, run=run)
