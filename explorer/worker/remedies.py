"""What a user can do about a refusal or a warning. The worker shares this, so it needs only the standard library.

Each value is the wording for the library. The commands and the screen have their own, in their `remedies.py`.
"""

from collections.abc import Mapping
from enum import Enum, unique
from shlex import quote
from typing import NamedTuple


@unique
class Remedy(Enum):
    LIST_THREADS = "`Database.threads` lists them."
    OTHER_NAMESPACE = "Pass ns={subject}."
    NAME_GRAPH = 'Name the thread\'s graph with graph="module:attr" or graph="file.py:attr".'
    CHOOSE_GRAPH = "Choose one with graph=."
    OTHER_GRAPH = "If another graph wrote the thread, pass that one as graph=."
    NAME_PYTHON = "Name your project's interpreter with python=, or install it: {subject}"
    WAIT_OR_OVERRIDE = "Wait, or pass idle=0 if you know that it has stopped."
    INCLUDE_ACTIVE = "idle=0 includes such threads."
    INCLUDE_FAILED = "failed=True includes such threads."
    CHOOSE_CONFIG = 'Choose with config={{"{subject}": …}}.'
    GIVE_CONTEXT = "Give it with context={{…}}."
    GIVE_CONTEXT_OR_DEFAULTS = "Give it with context={{…}}, or accept the defaults with context={{}}."
    GIVE_CONTEXT_OR_NONE = 'Give it with context={{…}}, or context="none" if the application passes none.'
    NO_CONTEXT = 'If the application passes none, give context="none".'
    RECURSION_LIMIT = "To set the application's, give recursion_limit=."
    MORE_STEPS = "max_steps= raises it."
    ANSWER = "Give one with answer=."
    ANSWER_EACH = "Say which question each answer is for, with answers={{ID: …}}."
    NAME_QUESTION = "Use one of them as the key in answers={{…}}."
    CHANGE_OLD_ANSWER = "To change an old answer, replay the step that asked with answer=."
    REPLACE_ANSWER = "answer= replaces it."
    BY_POSITION = "If it words its question anew each time, answer with by_position=True."
    GIVE_INPUT = "Give the whole input with input=."
    CREATE_THREAD = "`Database.start_thread` starts one."
    CALL_ORDER = "If the answers were given in the order of the calls, by_position=True takes them so."
    REPLACE_RESULT = 'Fix it, or replace the result with results={{"{subject}": …}}.'
    REPLAY_INSIDE = "Replay its own checkpoint, inside the subgraph {subject}."
    MEND = "`Thread.mend` repairs it."
    EDIT_STATE = "Correct it with a fork."
    RENAME_NODE = "A fork with rename_node={subject!r} carries the thread over."
    DROP_NODE = "A fork with rename_node={subject!r} drops the node. If it has a new name, give that instead."
    GO_ON_AFTER = "A fork with as_node={subject!r} goes on by today's edges. If it has a new name, use rename_node=."
    RENAME_KEY = "A fork with rename_key={subject!r} carries the value over."
    REMOVE_KEY = "A fork with remove={subject!r} removes it for good."
    SET_KEY = "Give it a value, in a fork with set={{{subject!r}: …}}."
    RENAME_CLASS = "A fork with rename_class={subject!r} carries the thread over."
    NAME_BATCH = "With another batch=, it is made again."
    RERUN = "A fork with rerun=True starts it over."
    KEEP_SCHEDULE = "keep_schedule=True asks no router."
    NO_AS_NODE = "Leave out as_node."
    RERUN_TASK = "rerun=True runs it again."
    RERUN_SUBGRAPH = "rerun=True restarts it."
    CHOOSE_HEAD = "Pass the checkpoint that should be the head."
    LEAVE_SUBGRAPH = "Take one from `Thread.history()`."
    TRY_EARLIER = "Name a step whose `next` is not empty."
    GIVE_SECRET = 'Give it again with config={{"{subject}": …}}, or None to run without it.'
    GIVE_WITHHELD = 'Give it with config={{"{subject}": …}}.'


Wording = Mapping[Remedy, str]
"""How one face words each remedy. `{subject}` stands for `Advice.subject`, and `{quoted}` for it in a shell."""

FOR_LIBRARY: Wording = {remedy: remedy.value for remedy in Remedy}


class Advice(NamedTuple):
    """A sentence that names no option and no key, and what the user can do about it."""

    text: str
    remedy: Remedy | None = None
    subject: str = ""
    """The name that the remedy needs, such as that of a task or a key."""

    def worded(self, wording: Wording) -> str:
        remedy = wording[self.remedy].format(subject=self.subject, quoted=quote(self.subject)) if self.remedy else ""
        return f"{self.text} {remedy}".strip()
