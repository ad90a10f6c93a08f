"""`history`, `diff` and `blame`: the tools that look along a thread."""

from collections.abc import Iterator

from explorer.api.history import History, Step
from explorer.api.masked import Masker, is_quiet, name_at, name_in
from explorer.api.values import ABSENT, parse_path
from explorer.display.text import counted, duration, error_line, name_counts
from explorer.errors import BadInput
from explorer.mcp.calls import Call, Reply
from explorer.mcp.wording import CUT, cut, difference_lines, quoted, value_text

_SUMMARY, _NAMES, _TASKS = 240, 80, 3
_SLOW = 1.0  # seconds


def history(call: Call, thread: str, ns: str = "", checkpoint: str | None = None, all: bool = False) -> Reply:
    steps = call.history(thread, ns)
    start = steps.index(checkpoint) if checkpoint else 0

    def lines() -> Iterator[str]:
        hidden = "" if all else " (all=true adds the empty ones)"
        yield f"{counted(len(steps), 'checkpoint')}{hidden}. id step node: summary"
        for position in range(start, len(steps)):
            call.tick()
            if (step := steps.settled(steps.ids[position])) is None:
                continue
            is_branch = step.parent_checkpoint_id not in (None, *steps.ids[position + 1 : position + 2])
            tasks = list(_task_lines(call.masker, steps, step))
            # The step after an input only repeats it.
            is_dull = is_quiet(step) or step.ran == ("__start__",)
            if all or position == start or tasks or is_branch or not is_dull:
                yield _step_line(call.masker, steps, step, is_branch)
                yield from tasks

    return Reply(lines(), if_cut="diff(checkpoint) gives what a step changed.")


def _step_line(masker: Masker, steps: History, step: Step, is_branch: bool) -> str:
    ran = cut(name_counts(step.ran), _NAMES) or step.source
    took = f" {duration(step.seconds)}" if step.seconds and step.seconds >= _SLOW else ""
    parent = f" (branches from {steps.short_id(str(step.parent_checkpoint_id))})" if is_branch else ""
    summary = cut(masker.text(step.summary), _SUMMARY)
    return f"{steps.short_id(step.checkpoint_id)} {step.step} {ran}{took}{parent}: {summary}"


def _task_lines(masker: Masker, steps: History, step: Step) -> Iterator[str]:
    """What started from the step, where it failed, asked or called a subagent."""
    telling = [task for task in step.all_tasks if task.error or task.interrupts or task.subgraphs]
    telling.sort(key=lambda task: not (task.error or task.interrupts))
    for task in telling[:_TASKS]:
        said = [f" then {quoted(task.name or '?')} {task.status}"]
        said += [f"raised {cut(masker.text(error_line(task.error)), _SUMMARY)}"] if task.error else []
        said += [f"asked {masker.line(task.interrupts[-1].value, _NAMES)}"] if task.interrupts else []
        said += [f"{steps.subagent_in(ns).name} ns={ns}" for ns in task.subgraphs[-1:]]
        said += [f"and {len(task.subgraphs) - 1:,} earlier"] if task.subgraphs[1:] else []
        yield ", ".join(said)
    if more := len(telling[_TASKS:]):
        yield f' and {more:,} more: read(checkpoint, path="__tasks__")'


def diff(
    call: Call,
    thread: str,
    checkpoint: str | None = None,
    base: str | None = None,
    ns: str = "",
    base_thread: str | None = None,
    base_ns: str | None = None,
) -> Reply:
    steps = call.history(thread, ns)
    new = steps.find(checkpoint) if checkpoint else steps.head
    if base_thread is not None or base_ns is not None:
        others = call.history(thread if base_thread is None else base_thread, ns if base_ns is None else base_ns)
        old: Step | None = others.find(base) if base else others.head
    else:
        old = steps.find(base) if base else None
    comparison = steps.compare(old, new) if old else steps.compare(new)
    old = old or steps.get(new.parent_checkpoint_id)

    def lines() -> Iterator[str]:
        is_same = True
        if not comparison.is_exact:
            yield "Two runs: ids, timings and usage are not compared."
        yield from (f"{key} is {caveat}." for key, caveat in comparison.guessed.items())
        trees = [step.state.tree for step in (new, old) if step]
        for path, kind, before, after in comparison.differences:
            call.tick()
            is_same = False
            name = next(filter(None, (name_at(tree, path) for tree in trees)), None)
            yield from difference_lines(call.masker, path, kind, before, after, name)
        if is_same:
            yield "No difference."

    return Reply(lines(), if_cut=CUT)


def blame(call: Call, thread: str, path: str, checkpoint: str | None = None, ns: str = "") -> Reply:
    steps, parts = call.history(thread, ns), parse_path(path)
    if parts[0] in ("__tasks__", "__metadata__"):
        raise BadInput("Only a value of the state can be blamed.")
    name = name_at((steps.find(checkpoint) if checkpoint else steps.head).state.tree, parts)

    def lines() -> Iterator[str]:
        guess = ""
        for change in steps.blame(parts, checkpoint or None, call.tick):
            if change.guess not in ("", guess):
                yield f"{quoted(parts[0])} is {(guess := change.guess)}."
            who = cut(name_counts(change.nodes), _NAMES) or "unknown"
            who += f" ({', '.join(change.tools)})" if change.tools else ""
            doubts = [change.unreadable and f"may be unchanged: {change.unreadable}"]
            doubts += [f"{', '.join(change.other_branch)} wrote on another branch"] if change.other_branch else []
            value = "removed" if change.value is ABSENT else _changed_value(call.masker, change.value, name)
            said = "".join(f" [{doubt}]" for doubt in doubts if doubt)
            yield f"{steps.short_id(change.step.checkpoint_id)} {change.step.step} {who}: {value}{said}"

    return Reply(lines(), if_cut="read(checkpoint, path) gives a whole value.")


def _changed_value(masker: Masker, value: object, name: object) -> str:
    """A list mostly grows at its end, so its start would read the same at every step."""
    if isinstance(value, list) and masker.line(value, _NAMES, name).endswith("…"):
        last = value_text(masker, value[-1], 2 * _NAMES, name_in(value, len(value) - 1, name))
        return f"{counted(len(value), 'item')}, the last {last}"
    return value_text(masker, value, name=name)
