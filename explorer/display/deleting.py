"""What a delete will erase, and what it did."""

from collections.abc import Sequence

from rich.text import Text

from explorer.display.cells import status_mark
from explorer.display.sizes import LISTED, names
from explorer.display.text import safe_text
from explorer.history import times
from explorer.housekeeping.delete.plan import Deleted, DeletePlan, ThreadToDelete
from explorer.housekeeping.units import byte_size
from explorer.storage.store import Capability
from explorer.values.preview import counted


def delete_lines(plan: DeletePlan, override: str) -> list[Text]:
    """`override` says how to include threads that may be running."""
    lines = [Text("Nothing to delete." if plan.running else "Nothing to delete: no thread is chosen.")]
    if plan.threads:
        amount = f"{counted(plan.checkpoints, 'checkpoint')}, {byte_size(plan.bytes)}"
        lines = [Text.assemble("Deletes ", (counted(len(plan.threads), "thread"), "bold"), f" ({amount}):")]
        lines += map(_thread_line, plan.threads[:LISTED])
        if len(plan.threads) > LISTED:
            lines.append(Text(f"  and {len(plan.threads) - LISTED:,} more", "dim"))
        lines.append(Text("Their state, history and subgraphs go for good. The long-term Store stays.", "yellow"))
    if plan.wiping.vacuum:
        lines.append(Text("The file is then rewritten, so that none of their bytes remain. Writers wait meanwhile."))
    if plan.wiping.obstacle:
        lines.append(Text(plan.wiping.obstacle))
    lines += _listed(f"Left alone, as the application may be running them ({override})", plan.running)
    lines += _listed("Not found", plan.missing)
    return lines + _listed("Not chosen, but with that metadata in earlier checkpoints", plan.matched_earlier)


def deleted_lines(plan: DeletePlan, deleted: Deleted) -> list[Text]:
    amount = f"{counted(deleted.checkpoints, 'checkpoint')}, {byte_size(deleted.bytes)}"
    lines = [Text(f"Deleted {counted(len(deleted.threads), 'thread')} ({amount}).")]
    lines += _listed("Skipped, as they moved meanwhile", deleted.moved)
    lines += _listed("Kept by row-level security, a rule or a trigger", deleted.protected)
    lines += _listed("Deleted, but the application has written to them again", deleted.written_again)
    if deleted.error:
        lines.append(safe_text(f"The delete did not finish. {deleted.error}", "red"))
    if deleted.bytes_remain and Capability.VACUUM in plan.store.capabilities:
        finish = "To clear them, stop the application and run `forge-explorer prune DB --vacuum`."
        lines.append(safe_text(f"{deleted.bytes_remain} {finish}", "yellow"))
    elif deleted.threads and not deleted.bytes_remain:
        lines.append(Text("Their bytes are no longer in the file."))
    return lines


def _thread_line(thread: ThreadToDelete) -> Text:
    rows, summary = thread.rows, thread.summary
    if summary is None:
        return Text.assemble("    ", safe_text(rows.thread_id), (f"  leftover rows, {byte_size(rows.size)}", "dim"))
    detail = f"{summary.status}, {counted(rows.checkpoints, 'checkpoint')}, {byte_size(rows.size)}"
    detail = f"  {detail}, {times.age(summary.updated_at)}"
    return Text.assemble("  ", status_mark(summary.status), " ", safe_text(rows.thread_id), (detail, "dim"))


def _listed(heading: str, thread_ids: Sequence[str]) -> list[Text]:
    return [Text.assemble((f"{heading}: ", "yellow"), names(thread_ids))] if thread_ids else []
