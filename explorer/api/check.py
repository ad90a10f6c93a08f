"""What today's code would make of stored threads."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from typing import TYPE_CHECKING

from explorer.api.plan import location_to_try
from explorer.history.secrets import secrets_by_thread
from explorer.progress import ProgressCallback
from explorer.runner.checking import FleetCheck
from explorer.runner.drift import Mend
from explorer.runner.settings import Settings
from explorer.runner.verdicts import VERDICTS, Group, Verdict, by_reason
from explorer.storage.packed import packed
from explorer.storage.store import Store, ThreadKey
from explorer.values.masking import without
from explorer.worker.protocol import VerdictReport

if TYPE_CHECKING:
    from explorer.api.database import Database

__all__ = ["VERDICTS", "Group", "Mend", "Verdict", "by_reason", "check_threads", "mend_statuses"]


def check_threads(
    store: Store, keys: Sequence[ThreadKey], settings: Settings, progress: ProgressCallback | None, *, history: bool
) -> Sequence[Verdict]:
    location_to_try(store, "A check")
    if not keys:
        return []
    judged = FleetCheck(store, keys, settings, progress or (lambda *_: None), history=history).run()
    with closing(judged):  # type: ignore[type-var]
        return packed((each for some, reports in judged for each in _verdicts(store, some, reports, history)), Verdict)


def _verdicts(
    store: Store, keys: Sequence[ThreadKey], reports: Mapping[str, VerdictReport], history: bool
) -> Iterator[Verdict]:
    # The errors of routers and validators may quote the thread's config.
    secrets = secrets_by_thread(store, [key for key, report in reports.items() if report.advice], thorough=history)
    for key in keys:
        report, known = reports[key.thread_id], list(secrets.get(key.thread_id, ()))
        advice = tuple(each._replace(text=str(without(known, each.text))) if known else each for each in report.advice)
        checkpoint_id = report.checkpoint_id or key.head_id
        yield Verdict(key.thread_id, report.verdict, checkpoint_id, report.ns, report.graph, advice)


def mend_statuses(database: "Database", group: Group) -> Sequence[str] | None:
    """The statuses that choose the threads for one fork that mends the whole group. None if each needs its own.

    A rename changes only a thread that holds the old name. Any other edit would also change the healthy ones.
    """
    if len(group) == 1 or not (mends := group[0].mends):
        return None
    ids = {each.thread_id for each in group}
    statuses = sorted({thread.status for thread in database.iter_summaries(ids=ids)})
    is_harmless = all(mend.option.startswith("rename_") or mend.option == "remove" for mend in mends)
    if is_harmless or all(thread.thread_id in ids for thread in database.iter_summaries(status=statuses)):
        return statuses
    return None
