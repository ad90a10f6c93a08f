"""Each remedy as a key of the screen. An option is named only where the screen has no other way."""

from explorer.errors import Remedy, Wording

ON_SCREEN: Wording = {
    Remedy.LIST_THREADS: "The thread list shows them.",
    Remedy.OTHER_NAMESPACE: "Select it in the thread list, which opens one of {subject}.",
    Remedy.NAME_GRAPH: "Select the thread and press r, which asks for its graph.",
    Remedy.CHOOSE_GRAPH: "Select the thread and press r to choose one.",
    Remedy.NAME_PYTHON: "Reopen with --python and your project's interpreter, or install it: {subject}",
    Remedy.WAIT_OR_OVERRIDE: "Wait, or try again and press i if you know that it has stopped.",
    Remedy.INCLUDE_ACTIVE: "i includes such threads.",
    Remedy.INCLUDE_FAILED: "f includes such threads.",
    Remedy.CHOOSE_CONFIG: "Select the thread and press r to choose {subject}.",
    Remedy.GIVE_CONTEXT: "Select the thread and press r to type it.",
    Remedy.GIVE_CONTEXT_OR_DEFAULTS: "Select the thread and press r to type it, or to accept the defaults.",
    Remedy.NO_CONTEXT: "If the application passes none, reopen with --context null.",
    Remedy.RECURSION_LIMIT: "If the application passes another, reopen with --recursion-limit.",
    Remedy.MORE_STEPS: "r goes on; to raise the limit, reopen with --max-steps.",
    Remedy.ANSWER: "Give one with a.",
    Remedy.ANSWER_EACH: "Press a, and type each answer under its question.",
    Remedy.REPLACE_ANSWER: "To replace it, press a on the step that asked.",
    Remedy.BY_POSITION: "If it words its question anew each time, answer again and press w in the rehearsal.",
    Remedy.REPLACE_RESULT: "Fix it, or press d to replace the result of {subject}.",
    Remedy.REPLAY_INSIDE: "Open the subgraph {subject} with Enter on its task, and press a on the step that asked.",
    Remedy.EDIT_STATE: "Press f to correct it in a fork.",
    Remedy.RERUN: 'A fork (f) with "rerun finished tasks" starts it over.',
    Remedy.KEEP_SCHEDULE: 'A fork with "keep the schedule" asks no router.',
    Remedy.NO_AS_NODE: 'Leave "as node" empty.',
    Remedy.RERUN_TASK: 'A fork with "rerun finished tasks" runs it again.',
    Remedy.RERUN_SUBGRAPH: 'A fork with "rerun finished tasks" restarts it.',
    Remedy.LEAVE_SUBGRAPH: "Escape leads there.",
}
