"""What an export of many threads, or to Postgres, will copy, and what it did."""

from rich.text import Text

from explorer.display.sizes import LISTED, names
from explorer.display.text import safe_text
from explorer.housekeeping.moving import Moved, MovePlan
from explorer.values.preview import counted


def move_lines(plan: MovePlan, keeping: str) -> list[Text]:
    """`keeping` says how to keep the secrets."""
    amount = f"{counted(len(plan.threads), 'thread')} ({counted(plan.checkpoints, 'checkpoint')})"
    lines = [safe_text(f"Copies {amount} to {plan.target}.")]
    if plan.creates_tables:
        lines.append(Text("It has no checkpoint tables, so they are created. The saver's setup() adds its indexes."))
    if plan.present:
        lines.append(Text.assemble("Already there: ", names(plan.present)))
    if plan.conflicts:
        lines.append(_conflicts(plan.conflicts))
    if plan.left_out:
        warning = (
            f"The copy will lack these secrets from the metadata: {', '.join(plan.left_out)}."
            f" A run that needs one fails there, unless its caller passes it again. {keeping}"
        )
        lines.append(safe_text(warning, "yellow"))
    return lines


def moved_lines(plan: MovePlan, moved: Moved) -> list[Text]:
    amount = f"{counted(len(moved.threads), 'thread')} ({counted(moved.checkpoints, 'checkpoint')})"
    left_out = f" Left out of the metadata: {', '.join(moved.left_out)}." if moved.left_out else ""
    lines = [safe_text(f"Wrote {amount} to {moved.target}.{left_out}")]
    if taken_since := moved.conflicts[len(plan.conflicts) :]:
        lines.append(_conflicts(taken_since))
    lines += [safe_text(f"Not copied: {name}. {cause}", "red") for name, cause in list(moved.failed.items())[:LISTED]]
    if len(moved.failed) > LISTED:
        lines.append(Text(f"  and {len(moved.failed) - LISTED:,} more", "red"))
    if moved.error:
        lines.append(safe_text(f"The export did not finish, and can be run again. {moved.error}", "red"))
    return lines


def _conflicts(thread_ids: list[str]) -> Text:
    heading = ("Not copied, as the target has other rows under these ids: ", "red")
    return Text.assemble(heading, names(thread_ids), " To replace one, delete it there first.")
