"""`explain`: all that it usually takes to see why a thread stands where it does."""

from collections.abc import Iterator

from explorer.api.history import History, Step, Task
from explorer.api.masked import TASKS, Masker, input_hint, role_of
from explorer.api.values import ABSENT, is_conversation, readable_error
from explorer.display.text import counted, name_counts
from explorer.mcp.calls import Call, Reply
from explorer.mcp.reading.threads import finding_line
from explorer.mcp.wording import CUT, WIDTH, ago, path_text, quoted, value_text

_FINDINGS, _TASKS, _KEYS, _MESSAGES, _INNER_MESSAGES, _SUBAGENTS = 4, 5, 15, 6, 3, 3
_ERROR, _QUESTION, _KEY = 600, 600, 120
_ROUTING = ("branch:", "join:")
_WORST_FIRST = ("failed", "interrupted", "pending", "done")


def explain(call: Call, thread: str, checkpoint: str | None = None, ns: str = "") -> Reply:
    history = call.history(thread, ns)
    step = history.find(checkpoint) if checkpoint else history.head
    return Reply(_lines(call, history, step), if_cut=CUT)


def _lines(call: Call, history: History, step: Step) -> Iterator[str]:
    masker, is_head = call.masker, step.checkpoint_id == history.head.checkpoint_id
    place = f"step {step.step} of {counted(len(history), 'checkpoint')}, {ago(step.created_at)}"
    place += f", checkpoint={history.short_id(step.checkpoint_id)}" + (f" ns={history.ns}" if history.ns else "")
    if is_head:
        yield f"{history.status}: {masker.text(history.standing())}"
        yield place
        yield from _findings(call, history)
    else:
        yield place
        yield f"made by {name_counts(step.ran) or step.source}: {masker.text(step.summary)}"
    if history.subagent:
        yield f"subagent {history.subagent.label}"
    if step.problem:
        yield f"unreadable: {step.problem}"
    yield from _tasks(masker, history, step)
    yield from _state(masker, step)
    if is_head and step.culprit and (origin := history.origin(step)).ns != history.ns:
        inner = call.history(history.thread_id, origin.ns)
        yield f"It arose inside ns={origin.ns}"
        yield from (f" {line}" for line in conversation(masker, inner.head, _INNER_MESSAGES))


def _findings(call: Call, history: History) -> Iterator[str]:
    found = history.examine(on_step=call.tick)
    for finding in found[:_FINDINGS]:
        yield f"finding {finding_line(call, finding)}"
    if more := len(found[_FINDINGS:]):
        yield f'{counted(more, "more finding")}: overview(of="findings", thread)'


def _tasks(masker: Masker, history: History, step: Step) -> Iterator[str]:
    tasks = sorted(enumerate(step.all_tasks), key=lambda pair: _WORST_FIRST.index(pair[1].status))
    for index, task in tasks[:_TASKS]:
        yield from _task(masker, history, step, index, task)
    if rest := [task.status for _, task in tasks[_TASKS:]]:
        yield f'{counted(len(rest), "more task")} ({name_counts(rest)}): read(path="{TASKS}")'


def _task(masker: Masker, history: History, step: Step, index: int, task: Task) -> Iterator[str]:
    sent = step.state.input_of(task)
    hint = "" if sent is ABSENT else input_hint(masker.start(sent, 4000))
    has_namesake = sum(other.name == task.name for other in step.all_tasks) > 1
    words = [f"{TASKS}[{index}]", quoted(task.name or "?"), hint, task.status]
    yield " ".join(filter(None, [*words, f"id={task.id[:8]}" if task.id and has_namesake else ""]))
    if task.error:
        text = masker.text(readable_error(task.error))
        # A traceback's point is in its last line.
        text = text if len(text) <= _ERROR else f"{text[: _ERROR * 2 // 3]}…{text[-_ERROR // 3 :]}"
        is_said = step.checkpoint_id == history.head.checkpoint_id and text in history.standing()
        yield from [] if is_said else [f" .error {text}"]
    for number, asked in enumerate(task.interrupts[:_TASKS]):
        schema = f" schema {masker.line(asked.schema, _QUESTION)}" if asked.schema else ""
        yield f" .questions[{number}] id={str(asked.id)[:8]} {value_text(masker, asked.value, _QUESTION)}{schema}"
    if more := len(task.interrupts[_TASKS:]):
        yield f" .questions has {more:,} more"
    if writes := [write for write in step.state.output_of(task.id) if not write.channel.startswith(_ROUTING)]:
        yield f" .writes {value_text(masker, {write.channel: write.value for write in writes}, _KEY)}"
    for ns in task.subgraphs[-_SUBAGENTS:]:
        subagent = history.subagent_in(ns)
        yield f" subagent {subagent.name} {subagent.outcome} ns={ns}"
    if more := len(task.subgraphs[:-_SUBAGENTS]):
        yield f" .ns has {more:,} earlier subagents"


def _chat_key(step: Step) -> str | None:
    keys = (key for key, value in step.values.items() if is_conversation(value))
    return min(keys, key=lambda key: key != "messages", default=None)


def _state(masker: Masker, step: Step) -> Iterator[str]:
    tree, chat = step.state.tree, _chat_key(step)
    keys = [key for key in tree if key != chat]
    for key in keys[:_KEYS]:
        yield f"{path_text(masker, (key,))} {value_text(masker, tree[key], _KEY, key)}"
    if more := len(keys[_KEYS:]):
        yield f"{counted(more, 'more key')}: read()"
    if step.guessed:
        yield f"Rebuilt with an assumed reducer: {', '.join(step.guessed)}"
    yield from conversation(masker, step, _MESSAGES)


def conversation(masker: Masker, step: Step, count: int) -> Iterator[str]:
    """The last messages, and the user's request that led to them."""
    if (key := _chat_key(step)) is None:
        return
    messages = step.values[key]
    start = max(len(messages) - count, 0)
    asked = next((n for n in range(len(messages) - 1, -1, -1) if role_of(messages[n]) == "human"), start)
    yield f"{path_text(masker, (key,))} ({len(messages):,}):"
    for index in sorted({min(asked, start), *range(start, len(messages))}):
        yield f" [{index}] {value_text(masker, messages[index], 2 * WIDTH if index == len(messages) - 1 else WIDTH)}"
