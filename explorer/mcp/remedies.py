"""Each remedy as a tool's argument, or as something to ask of the user where only they may decide it."""

import re

from explorer.api.database import without_passwords
from explorer.api.masked import Masker
from explorer.errors import Advice, Refusal, Remedy, Wording
from explorer.mcp.calls import Reply

_RESTART = "Ask the user to restart this server with"
_FORK = 'rehearse(action="fork"'

FOR_ASSISTANTS: Wording = {
    Remedy.LIST_THREADS: "threads lists them.",
    Remedy.OTHER_NAMESPACE: "Give ns={subject}.",
    Remedy.NAME_GRAPH: f"{_RESTART} --graph file.py:attr, or in the folder of the project's langgraph.json.",
    Remedy.CHOOSE_GRAPH: "Give one of them as graph.",
    Remedy.OTHER_GRAPH: f"Another graph may have written the thread. {_RESTART} that one as --graph.",
    Remedy.NAME_PYTHON: f"{_RESTART} --python and the project's interpreter, or to install it: {{subject}}",
    Remedy.WAIT_OR_OVERRIDE: f"Wait. If it has stopped for sure: {_RESTART} --idle 0.",
    Remedy.INCLUDE_ACTIVE: f"{_RESTART} --idle 0 to include such threads.",
    Remedy.INCLUDE_FAILED: "Resume a failed thread by its id.",
    Remedy.CHOOSE_CONFIG: 'Choose with prefer={{"{subject}": "thread"}} or "code".',
    Remedy.GIVE_CONTEXT: "Give it as context={{…}}.",
    Remedy.GIVE_CONTEXT_OR_DEFAULTS: "Give it as context={{…}}, or accept the defaults with context={{}}.",
    Remedy.GIVE_CONTEXT_OR_NONE: 'Give it as context={{…}}, or context="none" if the application passes none.',
    Remedy.NO_CONTEXT: 'If the application passes none, give context="none".',
    Remedy.RECURSION_LIMIT: f"{_RESTART} the application's --recursion-limit.",
    Remedy.MORE_STEPS: "Another resume goes on from there.",
    Remedy.ANSWER: 'Give one with rehearse(action="resume", answer=…).',
    Remedy.ANSWER_EACH: "Say which question each answer is for, with answers={{ID: …}}.",
    Remedy.NAME_QUESTION: "Use one of them as the key in answers={{…}}.",
    Remedy.CHANGE_OLD_ANSWER: "To change an old answer, replay the step that asked, with answer.",
    Remedy.REPLACE_ANSWER: "answer replaces it.",
    Remedy.BY_POSITION: "If it words its question anew each time, answer with by_position=true.",
    Remedy.GIVE_INPUT: "Give the whole input as input.",
    Remedy.CREATE_THREAD: "create=true starts one.",
    Remedy.CALL_ORDER: "If the answers were given in the order of the calls, resume with by_position=true.",
    Remedy.REPLACE_RESULT: 'Fix it, or resume with results={{"{subject}": …}}.',
    Remedy.REPLAY_INSIDE: 'Replay its own checkpoint, with ns="{subject}".',
    Remedy.MEND: 'rehearse(action="fix") repairs it.',
    Remedy.EDIT_STATE: f"Correct it with {_FORK}, set=…).",
    Remedy.RENAME_NODE: f'{_FORK}, rename_node=["{{subject}}"]) carries the thread over.',
    Remedy.DROP_NODE: f'{_FORK}, rename_node=["{{subject}}"]) drops the node. If it has a new name, give that instead.',
    Remedy.GO_ON_AFTER: f'{_FORK}, as_node="{{subject}}") goes on by today\'s edges. For a new name, use rename_node.',
    Remedy.RENAME_KEY: f'{_FORK}, rename_key=["{{subject}}"]) carries the value over.',
    Remedy.REMOVE_KEY: f'{_FORK}, remove=["{{subject}}"]) removes it for good.',
    Remedy.SET_KEY: f'Give it a value with {_FORK}, set={{{{"{{subject}}": …}}}}).',
    Remedy.RENAME_CLASS: "Ask the user to run `forge-explorer fork DB THREAD --rename-class {subject}`.",
    Remedy.NAME_BATCH: "Fork the thread by its id to make it again.",
    Remedy.RERUN: f"{_FORK}, rerun=true) starts it over.",
    Remedy.KEEP_SCHEDULE: "keep_schedule=true asks no router.",
    Remedy.NO_AS_NODE: "Leave out as_node.",
    Remedy.RERUN_TASK: "rerun=true runs it again.",
    Remedy.RERUN_SUBGRAPH: "rerun=true restarts it.",
    Remedy.CHOOSE_HEAD: "Give the checkpoint that should be the head.",
    Remedy.LEAVE_SUBGRAPH: "history without ns lists them.",
    Remedy.TRY_EARLIER: "Give an earlier checkpoint from history: the one before the step that you want to try.",
    Remedy.GIVE_SECRET: f"{_RESTART} --config {{subject}}=VALUE, or {{subject}}=null to run without it.",
    Remedy.GIVE_WITHHELD: f"{_RESTART} --config {{subject}}=VALUE.",
}

_PLAIN_NAME = r"[\w.:=|'-]{0,120}"
_MOST = 6


def refused(masker: Masker, refusal: Refusal) -> Reply:
    """A cause may quote what is stored, so it is data. A remedy is not, and takes a stored name only if it is plain."""
    causes, remedies = [], []
    for text, remedy, stored in refusal.advice:
        subject = masker.text(stored)
        is_plain = re.fullmatch(_PLAIN_NAME, subject)
        causes += masker.text(without_passwords(text)).splitlines() + ([] if is_plain else [f"NAME is {subject}"])
        remedies.append(Advice("", remedy, subject if is_plain else "NAME").worded(FOR_ASSISTANTS))
    return Reply(causes, " ".join(list(dict.fromkeys(filter(None, remedies)))[:_MOST]), is_error=True)
