"""Every key of the main screen. The bindings, the help, the palette and the manual's test all come from here."""

from typing import NamedTuple

from explorer.tui.tabs import TABS


class Key(NamedTuple):
    key: str
    label: str
    help: str
    command: str
    """`feature.function`, in `features/<feature>/commands.py`. It takes the `Browser`, and may be async."""
    writes: bool = False
    """Whether --read-only removes it."""


MOVING = {
    "↑ ↓ j k": "Move",
    "g G": "Go to the first or last line",
    "pageup pagedown": "Move by a page",
    "tab": "Go to the next pane",
    "enter": "Go into a thread, a step, a value or a subgraph",
    "← → h l space": "Close or open a value",
    f"1 … {len(TABS)}": "Choose the inspector's view",
    "ctrl+p": "Open the command palette",
}

EDITING = {
    "ctrl+s": "Rehearse what has been typed; Enter does so for a single line",
    "ctrl+j": "Start a new line",
    "ctrl+t": "Switch between a form and JSON; in a fork, between text, JSON, append, insert and remove",
    "ctrl+o": "Edit in $EDITOR",
}

GROUPS = {
    "Look": (
        Key("escape", "back", "Back out of a filter, a pane or a subgraph", "navigation.back"),
        Key("J", "older", "Select the older step, from any pane", "navigation.older_step"),
        Key("K", "newer", "Select the newer step, from any pane", "navigation.newer_step"),
        Key("{", "previous turn", "Go back to where a turn starts", "turns.previous_turn"),
        Key("}", "next turn", "Go to where the next turn starts", "turns.next_turn"),
        Key(".", "all steps", "Show every checkpoint, or fold those that changed nothing", "turns.toggle_folding"),
        Key(":", "go to", "Go to a checkpoint by its id", "navigation.go_to_checkpoint"),
        Key("o", "origin", "Go to where an error or question arose, inside its subgraph", "navigation.go_to_origin"),
        Key("t", "status", "Filter the threads by status", "thread_filters.cycle_status"),
        Key("c", "causes", "Group the threads by node and error", "thread_filters.toggle_groups"),
        Key("Z", "zoom", "Give the inspector the whole screen, and back", "step_details.toggle_zoom"),
        Key("y", "copy", "Copy the selected id or value", "copying.copy"),
        Key("Y", "copy path", "Copy the selected value's path", "copying.copy_path"),
        Key(
            "v", "reveal", "Reveal or mask the secrets in metadata, errors and questions", "step_details.toggle_secrets"
        ),
    ),
    "Investigate": (
        Key("/", "search", "Filter the thread list; elsewhere, search this thread", "search.filter_or_search"),
        Key("F", "find", "Search every thread", "search.search_everything"),
        Key("D", "findings", "List what is wrong with this thread; Enter goes to the place", "doctor.list_findings"),
        Key("b", "blame", "List the steps that changed the selected value", "blame.blame_value"),
        Key("[", "previous change", "Go to the value's previous change", "blame.go_to_previous_change"),
        Key("]", "next change", "Go to the value's next change", "blame.go_to_next_change"),
        Key("m", "mark", "Mark this step, to diff others against it, in any thread", "step_details.toggle_mark"),
        Key(
            "S",
            "stats",
            "Show times, errors and tokens of this thread or many",
            "stats.show_stats",
        ),
    ),
    "Act": (
        Key("r", "resume", "Resume the thread's unfinished tasks", "resume.resume", writes=True),
        Key(
            "a", "answer", "Answer a question; at a past step, replay with another answer", "answer.answer", writes=True
        ),
        Key("i", "send", "Send the thread a message, or other input", "send.send", writes=True),
        Key(
            "e", "edit", "Edit the user's message, and go on from it on a new branch", "send.edit_message", writes=True
        ),
        Key("f", "fork", "Fork from this step, with an edit", "fork.fork", writes=True),
        Key("T", "try", "Try this step's tasks with today's code, in memory", "trying.try_step", writes=True),
        Key("p", "replay", "Replay from this step, on a new branch", "branches.replay", writes=True),
        Key("s", "step", "Run one step", "resume.step", writes=True),
        Key("n", "until", "Run until a node", "resume.run_until", writes=True),
        Key("d", "done", "Mark a stuck task done, with a result that you supply", "mark_done.mark_done", writes=True),
        Key(
            "u",
            "undo",
            "Make this step the head again; on the head, undo the last fork, replay or send",
            "branches.make_head",
            writes=True,
        ),
        Key("M", "mend", "Repair this thread's findings, in one fork", "doctor.mend", writes=True),
        Key(
            "U",
            "carry over",
            "Carry threads over a deploy that renamed or removed something",
            "deploy.carry_over",
            writes=True,
        ),
        Key("R", "resume all", "Resume all pending threads", "resume_all.resume_all", writes=True),
        Key("x", "stop", "Stop the run at its next checkpoint; again to kill it", "stopping.stop_run", writes=True),
    ),
    "Tidy up": (
        Key("z", "size", "Show where the bytes are", "housekeeping.size"),
        Key("E", "export", "Export this thread to a new SQLite file", "housekeeping.export"),
        Key("P", "prune", "Reduce old, finished threads to their last checkpoint", "housekeeping.prune", writes=True),
    ),
    "App": (
        Key("?", "help", "List the keys", "help.show_help"),
        Key("q", "quit", "Quit", "stopping.quit_app"),
    ),
}


PALETTE_ONLY: tuple[Key, ...] = (
    Key("", "all findings", "List what is wrong with every listed thread, and mend them", "doctor.list_all_findings"),
    Key("", "try a node", "Try today's code on a node's recorded calls", "trying.try_node", writes=True),
    Key("", "capture a test", "Keep this step as a pytest test", "capture.capture_step", writes=True),
    Key("", "new thread", "Start a thread with a message, or other input", "send.new_thread", writes=True),
    Key(
        "",
        "check threads",
        "Say which of the listed threads today's code would strand",
        "check.check_threads",
        writes=True,
    ),
    Key("", "long-term store", "Browse and search the items that outlive a thread", "store.browse_store"),
    Key("", "copy a report", "Copy this thread's cause, path and conversation as Markdown", "report.copy_report"),
    Key("", "save a report", "Write a report on this thread to a page or a Markdown file", "report.save_report"),
    Key("", "export threads", "Copy the listed threads to a file or to Postgres", "housekeeping.export_listed"),
    Key("", "search metadata", "Find text in every thread's metadata", "search.search_metadata"),
    Key("", "trim threads", "Keep only the listed threads' last checkpoints", "housekeeping.trim", writes=True),
    Key("", "delete this thread", "Erase the selected thread for good", "housekeeping.delete_thread", writes=True),
    Key("", "delete filtered threads", "Erase what the filter leaves", "housekeeping.delete_filtered", writes=True),
)
"""Commands that are too rare for a key. Their `key` is empty."""

KEY_BAR = {"threads": "rafR/tcFzq?", "timeline": "raiefTpsm/:yq?", "inspector": "bfTZ[]y/JKrq?"}
"""The keys that the bottom line shows, by pane."""


def available(*, can_write: bool) -> dict[str, list[Key]]:
    groups = {title: [key for key in keys if can_write or not key.writes] for title, keys in GROUPS.items()}
    return {title: keys for title, keys in groups.items() if keys}


KEYS = {key.key: key for keys in GROUPS.values() for key in keys}
