"""Every key of the main screen. The bindings, the help, the palette and the manual's test all come from here."""

from typing import NamedTuple


class Key(NamedTuple):
    key: str
    label: str
    help: str
    command: str
    """`module.function` in `commands`. The module is imported on first use."""

    @property
    def writes(self) -> bool:
        return self in GROUPS["Act"] or self.command == "housekeeping.prune"


MOVING = {
    "↑ ↓ j k": "Move",
    "g G": "Go to the first or last line",
    "pageup pagedown": "Move by a page",
    "tab": "Go to the next pane",
    "enter": "Go into a thread, a step, a value or a subgraph",
    "← → h l space": "Close or open a value",
    "1 … 8": "Choose the inspector's view",
    "ctrl+p": "Open the command palette",
}

EDITING = {
    "ctrl+s": "Rehearse what has been typed; Enter does so for a single line",
    "ctrl+j": "Start a new line",
    "ctrl+t": "In a fork: switch between text, JSON, append and remove",
    "ctrl+o": "Edit in $EDITOR",
}

GROUPS = {
    "Look": (
        Key("escape", "back", "Back out of a filter, a pane or a subgraph", "moving.back"),
        Key("J", "older", "Select the older step, from any pane", "moving.older_step"),
        Key("K", "newer", "Select the newer step, from any pane", "moving.newer_step"),
        Key(":", "go to", "Go to a checkpoint by its id", "moving.go_to_checkpoint"),
        Key("o", "origin", "Go to where an error or question arose, inside its subgraph", "moving.go_to_origin"),
        Key("t", "status", "Filter the threads by status", "looking.cycle_status"),
        Key("c", "causes", "Group the threads by node and error", "looking.toggle_groups"),
        Key("y", "copy", "Copy the selected id or value", "looking.copy"),
        Key("Y", "copy path", "Copy the selected value's path", "looking.copy_path"),
        Key("v", "reveal", "Reveal or mask the secrets in metadata, errors and questions", "looking.toggle_secrets"),
    ),
    "Investigate": (
        Key("/", "search", "Filter the thread list; elsewhere, search this thread", "investigating.filter_or_search"),
        Key("F", "find", "Search every thread", "investigating.search_everything"),
        Key("b", "blame", "List the steps that changed the selected value", "investigating.blame_value"),
        Key("[", "previous change", "Go to the value's previous change", "investigating.go_to_previous_change"),
        Key("]", "next change", "Go to the value's next change", "investigating.go_to_next_change"),
        Key("m", "mark", "Mark this step, to diff others against it", "investigating.toggle_mark"),
    ),
    "Act": (
        Key("r", "resume", "Resume the thread's unfinished tasks", "running.resume"),
        Key("a", "answer", "Answer a question; at a past step, replay with another answer", "replying.answer"),
        Key("f", "fork", "Fork from this step, with an edit", "running.fork"),
        Key("p", "replay", "Replay from this step, on a new branch", "running.replay"),
        Key("s", "step", "Run one superstep", "running.step"),
        Key("n", "until", "Run until a node", "running.run_until"),
        Key("d", "done", "Mark a stuck task done, with a result that you supply", "replying.mark_done"),
        Key("u", "undo", "Make this step the head again; on the head, go back to the last branch", "running.make_head"),
        Key("R", "resume all", "Resume all pending threads", "resuming_all.resume_all"),
        Key("x", "stop", "Stop the run at its next checkpoint; again to kill it", "running.cancel"),
    ),
    "Tidy up": (
        Key("z", "size", "Show where the bytes are", "housekeeping.size"),
        Key("E", "export", "Export this thread to a new SQLite file", "housekeeping.export"),
        Key("P", "prune", "Reduce old, finished threads to their last checkpoint", "housekeeping.prune"),
    ),
    "App": (
        Key("?", "help", "List the keys", "looking.show_help"),
        Key("q", "quit", "Quit", "looking.leave"),
    ),
}


def available(*, can_write: bool) -> dict[str, list[Key]]:
    groups = {title: [key for key in keys if can_write or not key.writes] for title, keys in GROUPS.items()}
    return {title: keys for title, keys in groups.items() if keys}


KEYS = {key.key: key for keys in GROUPS.values() for key in keys}
