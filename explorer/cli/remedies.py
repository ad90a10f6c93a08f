"""Each remedy as an option of the commands."""

from explorer.errors import Remedy, Wording

OPTIONS: Wording = {
    Remedy.LIST_THREADS: "`threads` lists them.",
    Remedy.OTHER_NAMESPACE: "Try --ns with {subject}.",
    Remedy.NAME_GRAPH: "Name the thread's graph with --graph module:attr or --graph file.py:attr.",
    Remedy.CHOOSE_GRAPH: "Choose one with --graph.",
    Remedy.NAME_PYTHON: "Name your project's interpreter with --python, or install it: {subject}",
    Remedy.WAIT_OR_OVERRIDE: "Wait, or give --idle 0 if you know that it has stopped.",
    Remedy.INCLUDE_ACTIVE: "--idle 0 includes such threads.",
    Remedy.INCLUDE_FAILED: "--failed includes such threads.",
    Remedy.CHOOSE_CONFIG: "Choose with --config {subject}=VALUE.",
    Remedy.GIVE_CONTEXT: "Give it with --context KEY=VALUE.",
    Remedy.GIVE_CONTEXT_OR_DEFAULTS: "Give it with --context KEY=VALUE, or accept the defaults with --context '{{}}'.",
    Remedy.NO_CONTEXT: "If the application passes none, give --context null.",
    Remedy.RECURSION_LIMIT: "If the application passes another, give --recursion-limit.",
    Remedy.MORE_STEPS: "--max-steps raises it.",
    Remedy.ANSWER: "Give one with --answer.",
    Remedy.ANSWER_EACH: "Say which question each answer is for, as --answer ID=JSON.",
    Remedy.REPLACE_ANSWER: "--answer replaces it.",
    Remedy.BY_POSITION: "If it words its question anew each time, answer with --by-position.",
    Remedy.REPLACE_RESULT: "Fix it, or replace the result with `resume --result {subject}=JSON`.",
    Remedy.REPLAY_INSIDE: "Replay its own checkpoint, inside the subgraph: --ns '{subject}'.",
    Remedy.EDIT_STATE: "Correct it with `fork --set`.",
    Remedy.RERUN: "`fork --rerun` starts it over.",
    Remedy.KEEP_SCHEDULE: "--keep-schedule asks no router.",
    Remedy.NO_AS_NODE: "Leave out --as-node.",
    Remedy.RERUN_TASK: "--rerun runs it again.",
    Remedy.RERUN_SUBGRAPH: "--rerun restarts it.",
    Remedy.LEAVE_SUBGRAPH: "`history` without --ns lists them.",
}
