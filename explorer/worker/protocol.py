"""Every message between the runner and the worker. Both import this, so it needs only the standard library.

The runner sends a `Request`. The worker sends any number of `RunEvent`s, and then one `Reply`.

To add a message, define a named tuple and list it in one of those three unions. A request also needs a case in
`Service.answer`. A field holds JSON, a `Remedy`, another named tuple, or a list, a dict or an optional one of those.
"""

import functools
import json
from collections.abc import Callable
from types import UnionType
from typing import Annotated, Any, Literal, NamedTuple, Union, get_args, get_origin

from .remedies import Advice, Remedy

MARK = "\x1e"
"""Begins each of the worker's messages, which tells it from what the interpreter printed as it started."""

FreeText = Annotated[str, "masked"]
"""Text that may quote a secret. `decode` masks it. Ids and names are plain `str`, and stay as they are."""
FreeAdvice = Annotated[Advice, "masked"]


class Blob(NamedTuple):
    """A value as LangGraph serializes it. The runner reads and masks it as it does a row of the database."""

    type: str
    base64: str


# Requests


class Project(NamedTuple):
    cwd: str
    root: str
    """The manifest's folder, in which the application runs."""
    manifest: str | None
    graphs: dict[str, str]
    folders: list[str]
    """Where modules are looked for first."""
    store: dict[str, Any]
    """The manifest's `store` section."""


class Config(NamedTuple):
    stored: dict[str, Any]
    """From the checkpoint's metadata."""
    given: dict[str, Any]
    choices: dict[str, Literal["thread", "code"]]
    """Whose value counts, for each key on which the thread and today's code differ."""
    metadata: dict[str, Any]
    """The stored and given values that may go into a checkpoint: scalars that are no secret."""
    missing_secrets: tuple[str, ...] = ()
    """The keys that an earlier action was given in place of the stored ones, and this one was not."""

    @property
    def merged(self) -> dict[str, Any]:
        return {**self.stored, **self.given}


class Ciphertext(NamedTuple):
    """An encrypted blob from the database. What the worker stores must be encrypted with the key that opens it."""

    type: str
    base64: str
    is_own: bool
    """Whether it is the thread's. Another thread may have a key of its own."""


class Target(NamedTuple):
    """A checkpoint, and all that is needed to find its graph and give it the application's settings."""

    backend: str
    """The kind of database, such as "sqlite"."""
    location: str
    """An absolute path, or a URL."""
    thread_id: str
    ns: str
    checkpoint_id: str
    """Empty, like `head_id`, for a thread that is yet to be started."""
    head_id: str | None
    """The head that the user saw. If the thread has moved since, the request is refused. None accepts any."""
    project: Project
    config: Config
    context: dict[str, Any] | Literal["none"] | None
    candidates: dict[str, str]
    """The graphs to try, by name. One that ends in `?` is tried only if its package is there."""
    excluded: dict[str, str]
    """The registered agents that must not be loaded, by their package's folder."""
    ciphertext: Ciphertext | None = None
    is_context_recorded: bool = False
    """A server kept the run's whole context, which is in `config.stored`. So a key that is not there was not given."""


class Edit(NamedTuple):
    operation: Literal["set", "append", "insert", "remove"]
    path: list[str | int]
    path_text: str
    """The path as it was typed."""
    text: str
    span: list[int | None] | None = None
    """The start and the stop of a range of items, which the path's last part then stands for."""


class Rename(NamedTuple):
    kind: Literal["node", "key", "class"]
    old: str
    new: str


class GivenValue(NamedTuple):
    """An answer to a question, or the result of a task."""

    value: Any
    target: str | None


class Action(NamedTuple):
    kind: Literal["resume", "replay", "fork", "restore", "send"]
    answers: list[GivenValue]
    results: list[GivenValue]
    edits: list[Edit]
    shown_values: dict[str, Any]
    """What the user saw under each key that an edit's path leads into."""
    as_node: str | None
    keep_schedule: bool
    keep_questions: bool
    ask_again: list[str]
    rerun: bool
    new_thread: str | None
    run: bool
    step: bool
    until: list[str]
    by_position: bool = False
    latest_id: str = ""
    """The thread's newest checkpoint, also inside a subgraph."""
    text: str | None = None
    """A user's message to send. Without one, `input` is sent as it is."""
    input: Any = None
    renames: tuple[Rename, ...] = ()
    batch: str | None = None
    """Marks a fork as one of many. It is refused if it would change nothing."""
    task: str | None = None
    """The one task that a replay runs again."""


class Rehearse(NamedTuple):
    """Works an action out in memory. The reply is a `RehearsalReport`, a `GraphReport` or a `ChoicesReport`."""

    target: Target
    action: Action


class Run(NamedTuple):
    """Stores and runs what was last rehearsed. The reply is a `RunReport`."""

    max_steps: int
    stop_before: list[str]
    given_config: dict[str, Any]
    namespaces: list[str]
    """Those to copy into a new thread."""
    unstored_keys: dict[str, Any]
    """The config's secret keys, each with the value that the thread holds already, or None."""
    unstored_secrets: list[str]
    """What an error must not bring into the database."""
    marks: dict[str, str]
    """Added to the metadata of each new checkpoint."""


ModelMode = Literal["live", "recorded", "none"]
ToolMode = Literal["live", "recorded"]


class TryOptions(NamedTuple):
    task: str | None
    model: ModelMode
    tools: ToolMode
    steps: int


class StoredTask(NamedTuple):
    id: str
    name: str
    send_index: int | None
    inner: list[Any]
    """The `RecordedStep`s of its subgraphs. They arrive as plain lists."""


class RecordedStep(NamedTuple):
    ns: str
    checkpoint_id: str
    tasks: list[StoredTask]


class RehearseTry(NamedTuple):
    """Stages a replay or a fork that will run only in memory. The reply is as for `Rehearse`."""

    target: Target
    action: Action
    options: TryOptions
    record: list[RecordedStep]


class RunTry(NamedTuple):
    """Makes one attempt at the try that was last rehearsed. The reply is a `TryReport`."""

    given_config: dict[str, Any]
    terminal: str | None = None
    """The device on which to run pdb."""
    debugpy_port: int | None = None


class KeepTry(NamedTuple):
    """Makes an attempt, counted from 0, what the next `Run` stores. The reply is an empty `TryReport`."""

    attempt: int


class Check(NamedTuple):
    """Judges threads against today's code. The verdicts come as `Checked` events, and then a `CheckReport`."""

    target: Target
    """It names no thread."""
    thread_ids: list[str]
    other_agents: list[str]
    """The installed agents whose threads are left for another request."""
    history: bool


class CaptureTry(NamedTuple):
    """Asks for what a test of the try that was last rehearsed needs. The reply is a `CaptureReport`."""


class ReadSaver(NamedTuple):
    """Loads the application's own saver. Each checkpoint comes as a `SavedCheckpoint`, and then a `SaverReport`."""

    project: Project
    spec: str
    thread_id: str | None
    """None for every thread."""


class Cancel(NamedTuple):
    """Stops the request that is under way at its next checkpoint. It has no reply of its own."""


class Quit(NamedTuple):
    """Ends the worker. It has no reply."""


Request = Rehearse | Run | RehearseTry | RunTry | KeepTry | CaptureTry | Check | ReadSaver | Cancel | Quit


# Events. A task's `name` is its node's, after those of the subgraphs around it: `review/ask`.


class TaskStarted(NamedTuple):
    task_id: str
    name: str


class TaskFinished(NamedTuple):
    task_id: str
    name: str
    seconds: float


class TaskFailed(NamedTuple):
    task_id: str
    name: str
    seconds: float
    error: FreeText
    traceback: FreeText
    """Empty for a subgraph whose inner task has shown it."""


class TaskPaused(NamedTuple):
    task_id: str
    name: str
    seconds: float
    asks: bool


class Printed(NamedTuple):
    text: FreeText


class Token(NamedTuple):
    task_id: str
    name: str
    text: FreeText


class CheckpointStored(NamedTuple):
    ns: str
    checkpoint_id: str
    step: int | None


class Copied(NamedTuple):
    """How much of the history has reached a new thread."""

    checkpoints: int


RunEvent = TaskStarted | TaskFinished | TaskFailed | TaskPaused | Printed | Token | CheckpointStored | Copied


# Replies

Mark = Literal["failed", "finished", "asked", "asks", "unknown", "elsewhere", "supplied"]
Status = Literal["done", "interrupted", "paused", "stored", "failed", "killed", "collided"]
PauseReason = Literal["step", "until", "breakpoint", "max_steps", "recursion_limit", "cancelled"]
Source = Literal["thread", "code", "given", "default"]
RefusalType = Literal[
    "BadInput",
    "CannotRead",
    "CannotWrite",
    "ContextRejected",
    "NotFound",
    "Rejected",
    "SetupProblem",
    "ThreadBusy",
    "ThreadMoved",
    "Unsupported",
]
"""The subclass of `Refusal` that the runner raises. The worker cannot import those classes."""


class RunValue(NamedTuple):
    """One value of the run's config or context."""

    key: str
    value: Any
    source: Source


class Conflict(NamedTuple):
    """The stored value may be an old default of the code, or one that the application gives at `invoke`."""

    key: str
    stored: Any
    code: Any


class ContextField(NamedTuple):
    name: str
    type: str
    required: bool
    default: Any
    choices: list[Any]
    """Those of an enum or a Literal."""
    suggested: Any
    """What the thread's metadata has under the same name, which may be something else."""


OTHER_KEYS = "*"
"""The name of the last field of a context that has no schema. It takes a dict of any keys."""


class RunSettings(NamedTuple):
    config: list[RunValue]
    recursion_limit: RunValue
    conflicts: list[Conflict]
    context: list[RunValue] | None
    context_fields: list[ContextField]
    missing_secrets: tuple[str, ...] = ()

    @property
    def is_open(self) -> bool:
        """Whether anything is left for the user to decide."""
        return bool(self.conflicts or self.context_fields or self.missing_secrets)


class TaskReport(NamedTuple):
    id: str
    name: str
    input: Blob | None
    """A Send's own input."""
    mark: Mark | None
    within: Blob | None = None
    """In a subgraph: the input of the Send that started it, such as a tool call."""


class AnswerReport(NamedTuple):
    name: str
    question: Blob
    answer: Blob
    schema: Any


class QuestionReport(NamedTuple):
    id: str
    name: str
    value: Blob


class Drift(NamedTuple):
    """One way in which a thread and today's graph differ."""

    kind: Literal["node", "edge", "results", "key", "required", "state", "channel", "class", "field"]
    """A node, join, key, class or field is gone; the edges into a node or a channel's kind differ; a key is newly
    required; or the schema rejects the state in another way."""
    name: str
    effect: Literal["breaks", "drops", "none"]
    """Whether a run would go wrong, would only drop a stored value, or would not notice."""
    advice: FreeAdvice
    """What has changed, and the edit that mends it. It names no thread."""
    likely: str | None = None
    """A guess at the new name."""
    within: str = ""
    """The subgraph, such as `review/legal`."""
    stalls: bool = False
    """Whether the application would never get past a breakpoint. The explorer's own runs do."""


class Carried(NamedTuple):
    """A rename that a fork makes, or with None a key that it removes."""

    kind: str
    old: str
    new: str | None


class RehearsalReport(NamedTuple):
    graph: str
    python: str
    langgraph: str
    root_id: str
    """The root checkpoint at or within which the action starts."""
    runs: bool
    tasks: list[TaskReport]
    reused: list[TaskReport]
    answers: list[AnswerReport]
    before: Blob
    after: Blob
    """Like `before`, a dict of the keys that the edits change."""
    next_before: list[str]
    next_after: list[str]
    as_node: str | None
    breakpoints: list[str]
    nodes: list[str]
    notes: list[FreeAdvice]
    store: FreeText | None
    settings: RunSettings
    carried: list[Carried]
    drifts: list[Drift]


class GraphReport(NamedTuple):
    """No candidate fits the thread, or several do."""

    fitting: list[str]
    failures: dict[str, FreeText]
    hints: tuple[FreeAdvice, ...] = ()
    """The renames with which the only candidate would fit."""


class ChoicesReport(NamedTuple):
    """The action cannot be rehearsed until the user has decided these settings."""

    settings: RunSettings


class RunReport(NamedTuple):
    status: Status
    reason: PauseReason | None = None
    checkpoint_id: str | None = None
    steps: int = 0
    next: tuple[str, ...] = ()
    questions: tuple[QuestionReport, ...] = ()
    undelivered: tuple[QuestionReport, ...] = ()
    error: FreeText | None = None
    traceback: FreeText = ""
    remedy: Remedy | None = None


CallSource = Literal["live", "recorded", "none"]


class ModelCallReport(NamedTuple):
    node: str
    model: str
    source: CallSource
    exchange: Blob
    """A list of the messages, the tools, the other options and the reply."""
    error: FreeText | None


class ToolCallReport(NamedTuple):
    node: str
    name: str
    source: CallSource
    arguments: Blob


class TriedReport(NamedTuple):
    task_id: str
    name: str
    label: str
    step: int
    status: Literal["finished", "failed", "asks", "stopped"]
    reason: str | None
    error: FreeText | None
    traceback: FreeText
    seconds: float
    questions: Blob
    input: Blob | None
    output: Blob | None
    recorded: Blob | None
    """Like `output`: the update by key, with the routes under `GOTO` and the Sends' inputs under `SENDS`."""
    recorded_error: FreeText | None
    next: list[str]
    model_calls: list[ModelCallReport]
    tool_calls: list[ToolCallReport]


class TryReport(NamedTuple):
    tasks: list[TriedReport]
    store_writes: int = 0
    error: FreeText | None = None
    """One that belongs to none of the tasks."""
    traceback: FreeText = ""


class CaptureReport(NamedTuple):
    document: dict[str, Any]
    """The worker's part of the data file, with its secrets still in it."""
    environment: dict[str, str]
    """As it is once the application has been imported."""
    variables_read: list[str]
    """Those that the graph's code names."""
    missing: list[str]
    """The packages that the test needs, and that are not installed."""
    notes: list[str]


class RefusalReport(NamedTuple):
    """Any request may get this. Nothing was written."""

    type: RefusalType
    advice: FreeAdvice
    drifts: tuple[Drift, ...] = ()


class CrashReport(NamedTuple):
    """The worker met an error that it did not expect."""

    error: FreeText
    traceback: FreeText


VerdictName = Literal["breaks", "loses-data", "reroutes", "unknown", "fits"]


class VerdictReport(NamedTuple):
    thread_id: str
    graph: str | None
    verdict: VerdictName
    advice: list[FreeAdvice]
    ns: str
    checkpoint_id: str | None
    """None for the head."""


class Checked(NamedTuple):
    """Comes a few times a second, before the reply."""

    verdicts: list[VerdictReport]
    steps: int
    """How far the history of the next thread has been checked."""


class CheckReport(NamedTuple):
    has_graph: bool
    """Whether any candidate could be loaded."""
    failures: dict[str, FreeText]
    left: dict[str, list[str]]
    """The ids of the other agents' threads, by agent."""


class SavedWrite(NamedTuple):
    task_id: str
    channel: str
    value: Blob


class SavedCheckpoint(NamedTuple):
    thread_id: str
    ns: str
    checkpoint_id: str
    parent_id: str | None
    checkpoint: Blob
    metadata: str
    """As JSON."""
    writes: list[SavedWrite]
    has_encrypted_metadata: bool


class SaverReport(NamedTuple):
    """Every checkpoint has been sent."""


class Exited(NamedTuple):
    """The runner makes this one itself, when the process has ended."""

    status: int


Reply = (
    RehearsalReport
    | GraphReport
    | ChoicesReport
    | RunReport
    | TryReport
    | CaptureReport
    | RefusalReport
    | CheckReport
    | SaverReport
    | CrashReport
    | Exited
)


# Notices, which the runner's `Worker` deals with itself

Start = Literal["plain", "reporting", "preloader", "anew"]
"""The process's one argument. All but the first send notices."""


class LoadStep(NamedTuple):
    """The import of a module, or a change to an environment variable."""

    name: str
    is_variable: bool = False
    value: str | None = None


class Libraries(NamedTuple):
    """What loading the graph imported. It is also all that a preloader is told."""

    root: str
    steps: list[LoadStep]
    order: list[LoadStep]
    """The application's own imports and changes to variables, up to its last change."""
    named: list[str]
    """The modules among `steps` that the application imports itself."""
    certificates: tuple[str | None, ...] = ()


class FileUsed(NamedTuple):
    """The user's code has opened a file that is no library's."""

    path: str
    stamp: str
    is_written: bool


class StartedAnew(NamedTuple):
    """The preloaded libraries did not suit the graph. The worker has dropped them, and needs the request again."""


Notice = Libraries | FileUsed | StartedAnew
Message = Request | Checked | SavedCheckpoint | RunEvent | Reply | Notice

_MESSAGES = {kind.__name__: kind for kind in get_args(Message)}


def encode(message: Message) -> str:
    """One line of JSON: the message's name, and its fields in order."""
    return json.dumps([type(message).__name__, message], default=_remedy_name)


def decode(line: str, mask: Callable[[str], str] = str) -> Message:
    """`mask` is applied to all `FreeText`. Raises ValueError for a line that was cut short."""
    name, fields = json.loads(line)
    message: Message = _build(_MESSAGES[name], fields, mask, False)
    return message


def _remedy_name(value: object) -> str:
    if not isinstance(value, Remedy):
        raise TypeError(f"A {type(value).__name__} is not JSON, so it cannot be sent to another process")
    return value.name


@functools.cache
def _parts(hint: Any) -> tuple[Any, tuple[Any, ...]]:
    if get_origin(hint) is None and hasattr(hint, "_fields"):
        return NamedTuple, tuple(hint.__annotations__.values())
    return get_origin(hint), get_args(hint)


def _build(hint: Any, data: Any, mask: Callable[[str], str], is_masked: bool) -> Any:
    origin, inner = _parts(hint)
    if data is None:
        return None
    if hint is Remedy:
        return Remedy[data]
    if origin is NamedTuple:
        return hint(*(_build(each, item, mask, is_masked) for each, item in zip(inner, data, strict=True)))
    if origin is Annotated:
        return _build(inner[0], data, mask, True)
    if origin in (list, tuple):
        return origin(_build(inner[0], item, mask, is_masked) for item in data)
    if origin is dict:
        return {key: _build(inner[1], item, mask, is_masked) for key, item in data.items()}
    if origin in (Union, UnionType) and len(kinds := set(inner) - {type(None)}) == 1:
        return _build(kinds.pop(), data, mask, is_masked)
    return mask(data) if is_masked and isinstance(data, str) else data
