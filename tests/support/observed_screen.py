"""The real program, which also notes in `observed.log` each confirmation and each error that it did not expect."""

import functools
from pathlib import Path

from explorer.cli import main
from explorer.tui.app import Explorer
from explorer.tui.dialogs.basic import ConfirmDialog
from explorer.tui.dialogs.proposal import ProposalDialog

CONFIRMED = "confirmed\n"


def observe(kind, method, note):
    original = getattr(kind, method)

    @functools.wraps(original)
    def observed(*arguments):
        with Path("observed.log").open("a") as log:
            log.write(note(*arguments) or "")
        return original(*arguments)

    setattr(kind, method, observed)


def confirmation(dialog, event):
    is_try = any("try" in word for _, word in dialog.key_bar._hints)  # agreeing to a try allows no write
    return dialog.decisions and event.key in ("enter", "y", "s") and not is_try and CONFIRMED


def run():
    observe(ProposalDialog, "on_key", confirmation)
    observe(ConfirmDialog, "action_confirm", lambda _: CONFIRMED)
    observe(Explorer, "on_failed", lambda _, failed: failed.text.startswith("Traceback") and failed.text)
    main()
