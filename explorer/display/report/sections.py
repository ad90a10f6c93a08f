"""The sections of a report. Each has an allowance of bytes, and says what did not fit and which command shows it."""

import shlex
from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple, TypeVar

from explorer.analysis.folding import is_quiet
from explorer.analysis.stats.runs import Failure
from explorer.analysis.stats.totals import Stats
from explorer.display.report.blocks import Block, Code, Heading, Paragraph, Quote, Table
from explorer.display.report.markdown import as_markdown
from explorer.display.stats import stats_notes, stats_summary
from explorer.display.text import counted, duration, name_counts, visible
from explorer.history.sends import sent_calls
from explorer.history.step import Step
from explorer.history.threads import ThreadSummary
from explorer.values.calls import call_text
from explorer.values.error_text import readable_error
from explorer.values.masking import without
from explorer.values.messages import blocks_of, is_conversation, role_of, tool_calls_of
from explorer.values.model import Value
from explorer.values.paths import lookup
from explorer.values.plain import to_text
from explorer.values.preview import preview
from explorer.worker.conventions import START, node_names

T = TypeVar("T")

# In bytes of Markdown. Together they stay below the 65,536 characters of a GitHub issue.
_FINDINGS, _ERRORS, _CONVERSATION, _INNER_CONVERSATION, _STATE = 3000, 7000, 16_000, 6000, 3000
_TEXT, _LINE, _NAME = 1500, 160, 60
_STEPS, _FIRST_STEPS, _ROWS, _CALLS, _QUESTIONS = 40, 6, 8, 4, 2
_SOURCES = {"update": "(edit)", "fork": "(copy)", "input": "(input)"}


class Material(NamedTuple):
    thread: ThreadSummary
    secrets: Sequence[str]
    headline: str
    findings: Sequence[tuple[str, str]]
    """Each one's code and message."""
    path: Sequence[Step]
    """The head's branch, oldest first."""
    checkpoints: int
    """On all branches."""
    stuck_inside: Step | None
    """The head of the subgraph in which the thread's error or question arose."""
    failures: Sequence[Failure]
    inside: Callable[[str], tuple[str, ...]]
    stats: Stats


class Sections:
    def __init__(self, material: Material, scale: int = 1) -> None:
        """`scale` multiplies every allowance."""
        self._material, self._scale, self._head = material, scale, material.path[-1]

    def blocks(self) -> list[Block]:
        thread, inner = self._material.thread, self._material.stuck_inside
        count = thread.checkpoints or self._material.checkpoints
        blocks: list[Block] = [
            Heading(1, ["LangGraph thread ", self._code(thread.thread_id), f": {thread.status}"]),
            Paragraph([counted(count, "checkpoint"), ", the last at ", self._code(str(thread.updated_at))]),
            *self._cause(),
            *self._errors(),
            *self._path(),
            *self._conversation(self._head, ["Conversation"], _CONVERSATION),
        ]
        if inner:
            place = self._code(" › ".join(self._material.inside(inner.ns)))
            blocks += self._conversation(inner, ["Conversation in ", place], _INNER_CONVERSATION)
        footer = "Written by forge-explorer. What stands as code is the thread's own data. Known secrets are masked."
        return [*blocks, *self._state(), *self._stats(), Paragraph([footer], is_note=True)]

    def _cause(self) -> Iterator[Block]:
        material = self._material
        yield Heading(2, ["Outcome" if material.thread.status == "done" else "Cause"])
        yield Quote([], self._text(material.headline), "error" if material.thread.status == "failed" else "")
        yield from self._fitting(
            material.findings,
            lambda finding: [Quote(["Finding ", self._code(finding[0])], self._text(finding[1]), "error")],
            _FINDINGS,
            "finding",
            self._command("doctor"),
        )
        waiting = [task for task in self._head.all_tasks if task.status == "interrupted"]
        questions = [(task, asked) for task in waiting for asked in task.interrupts]
        for task, asked in questions[: _QUESTIONS * self._scale]:
            yield Quote([self._code(str(task.name)), " waits for an answer to"], self._text(asked.value))
        yield from _left_out(len(questions) - _QUESTIONS * self._scale, "question", self._command("show"))

    def _errors(self) -> Iterator[Block]:
        groups: dict[tuple[tuple[str, ...], str], list[Failure]] = {}
        failures = self._material.failures
        # A subgraph's error is stored again at each task above it, which its namespace names.
        above = {(part, inner.task.error) for inner in failures for part in (inner.ns, *inner.ns.split("|"))}
        for failure in failures:
            task = failure.task
            callees = (f"{task.name}:{task.id}", "|".join((*node_names(failure.ns), str(task.name))))
            if not any((ns, task.error) in above for ns in callees):
                place = (*self._material.inside(failure.ns), str(task.name))
                groups.setdefault((place, str(task.error)), []).append(failure)
        own = sorted(groups, key=lambda key: groups[key][-1].checkpoint_id)

        def error(key: tuple[tuple[str, ...], str]) -> list[Block]:
            last, times = groups[key][-1], len(groups[key])
            caption = [self._code(" › ".join(key[0])), *([" calling ", self._code(last.tool)] if last.tool else ())]
            caption.append(
                f", {times:,} times, last after step {last.step}" if times > 1 else f", after step {last.step}"
            )
            caption.append(", and succeeded later" if last.task.status == "done" else "")
            return [Quote(caption, self._text(readable_error(self._masked(key[1]))), "error")]

        if own:
            yield Heading(2, ["Errors"])
            yield from self._fitting(own, error, _ERRORS, "error", self._command("history"))

    def _path(self) -> Iterator[Block]:
        path, most, first = self._material.path, _STEPS * self._scale, _FIRST_STEPS * self._scale
        # The step after an input repeats it.
        telling = [step for step in path if step is self._head or not (is_quiet(step) or step.ran == (START,))]
        shown = [*telling[:first], *telling[first:][first - most :]]
        rows = [self._step_row(step) for step in shown]
        if len(shown) < len(telling):
            rows.insert(first, ["…", "", ""])
        if due := self._head.unfinished:
            rows.append(["next", self._line(name_counts(due), _NAME), self._head.status])
            rows += self._call_rows()
        yield Heading(2, ["Path"])
        yield Table(("step", "ran", "did"), rows)
        which = "that changed nothing, lie in the middle, or are on another branch"
        yield from _left_out(self._material.checkpoints - len(shown), "checkpoint", self._command("history"), which)

    def _call_rows(self) -> list[list[str]]:
        """The head's tool calls and subagents, which have no step of their own until all have finished."""
        sent = ((task, sent_calls(self._head.state.input_of(task))) for task in self._head.all_tasks)
        calls = [(task, call) for task, found in sent for call in found]
        calls.sort(key=lambda pair: pair[0].status == "done")
        return [
            ["", task.status, self._line(call_text(call._replace(arguments=self._masked(call.arguments))), _LINE)]
            for task, call in calls[: _CALLS * self._scale]
        ]

    def _step_row(self, step: Step) -> list[str]:
        ran = _SOURCES.get(str(step.source)) or name_counts(step.ran)
        return [self._line(str(step.step), 12), self._line(ran, _NAME), self._line(step.summary, _LINE)]

    def _conversation(self, step: Step, title: list[str | Code], allowance: int) -> Iterator[Block]:
        if (key := _conversation_key(step)) is None:
            return
        messages = step.values[key]
        tools = {call.id: call.name for item in messages if role_of(item) for call in tool_calls_of(item)}
        yield Heading(2, title)
        show = self._command("show", *(("--ns", step.ns) if step.ns else ()))
        numbered = list(enumerate(messages))
        yield from self._fitting(numbered, lambda pair: [self._message(*pair, tools)], allowance, "message", show)

    def _message(self, number: int, message: Value, tools: dict[str | None, str]) -> Block:
        if (role := role_of(message)) is None:
            return Quote([f"[{number}]"], self._text(message))
        is_known, is_error = role in ("human", "ai", "system", "tool"), message.get("status") == "error"
        caption: list[str | Code] = [f"[{number}] ", role if is_known else self._code(role)]
        if name := message.get("name") or ("tool_call_id" in message and tools.get(str(message["tool_call_id"]))):
            caption += [" ", self._code(str(name))]
        parts = [
            b if isinstance(b, str) else f"‹{preview(lookup(b, ['type']), 40).strip(chr(34)) or 'block'}›"
            for b in blocks_of(message)
        ]
        lines, calls, most = [self._text("\n".join(parts))], tool_calls_of(message), _CALLS * self._scale
        for call in calls[:most]:  # an argument may be a secret by its name alone, so it is masked as a field
            lines.append(
                self._line(
                    f"→ {call.name} {preview(self._masked(call.arguments), _TEXT * self._scale)}",
                    2 * _LINE * self._scale,
                )
            )
        if len(calls) > most:
            lines.append(f"… and {counted(len(calls) - most, 'more call')}")
        kind = "error" if is_error else role if is_known else ""
        return Quote([*caption, ", an error" if is_error else ""], "\n".join(filter(None, lines)), kind)

    def _state(self) -> Iterator[Block]:
        tree, most = self._head.state.tree, _STATE * self._scale // (_NAME + _LINE)
        if keys := [key for key in tree if key != _conversation_key(self._head)]:
            masked = self._masked({"(input)" if key == START else key: tree[key] for key in keys[:most]})
            rows = [[self._line(str(k), _NAME), self._line(preview(v, 2 * _LINE), _LINE)] for k, v in masked.items()]
            yield Heading(2, ["State"])
            yield Table(("key", "value"), rows)
            yield from _left_out(len(keys) - most, "key", self._command("show"))

    def _stats(self) -> Iterator[Block]:
        stats, most = self._material.stats, _ROWS * self._scale
        nodes = [
            (" › ".join((*n.inside, n.name)), n.runs, n.failures, n.timed_runs, duration(n.total_seconds))
            for n in sorted(stats.nodes, key=lambda node: not node.failures)
        ]
        tables: dict[tuple[str, ...], Sequence[tuple[object, ...]]] = {
            ("node", "runs", "failed", "timed", "total"): nodes,
            ("tool", "calls", "errors"): [(tool.name, tool.calls, tool.errors) for tool in stats.tools],
            ("model", "calls", "in", "out"): [(m.name, m.calls, m.input_tokens, m.output_tokens) for m in stats.models],
        }
        yield Heading(2, ["Stats"])
        yield Paragraph([stats_summary(stats).partition(" · ")[2] + ", on all branches and in all subgraphs."])
        for headings, rows in tables.items():
            if rows:
                yield Table(headings, [[self._line(str(cell), _NAME) for cell in row] for row in rows[:most]])
                yield from _left_out(len(rows) - most, headings[0], self._command("stats"))
        if notes := " ".join(stats_notes(stats)):
            yield Paragraph([notes], is_note=True)

    def _fitting(
        self, items: Sequence[T], make: Callable[[T], list[Block]], allowance: int, noun: str, command: Code
    ) -> list[Block]:
        """The last item, the first two, and then as many from the end as fit."""
        kept: dict[int, list[Block]] = {}
        left, last = allowance * self._scale, len(items) - 1
        for position in dict.fromkeys([last, *range(min(2, last)), *range(last, -1, -1)]) if items else ():
            blocks = make(items[position])
            if (left := left - len(as_markdown(blocks).encode()) - 1) < 0 and kept:
                break
            kept[position] = blocks
        gap = next((position for position in range(len(items)) if position not in kept), len(items))
        kept[gap] = _left_out(len(items) - len(kept), noun, command)
        return [block for position in sorted(kept) for block in kept[position]]

    def _command(self, name: str, *more: str) -> Code:
        words = (self._line(word, 200) for word in (self._material.thread.thread_id, *more))
        return Code(f"forge-explorer {name} DB {shlex.join(words)}")

    def _masked(self, value: Value) -> Value:
        return without(self._material.secrets, value)

    def _code(self, text: str) -> Code:
        return Code(self._line(text, 2 * _NAME))

    def _line(self, text: str, size: int) -> str:
        """Masked before it is cut, or half of a secret could be left."""
        return _start(visible(self._masked(text)[: size + 1]), size)

    def _text(self, value: Value) -> str:
        """A long text keeps both ends: a traceback's point is in its last line."""
        text, size = to_text(self._masked(value)), _TEXT * self._scale
        if len(text) <= size and _size(shown := visible(text, multiline=True)) <= size:
            return shown
        start = _start(visible(text[:size], multiline=True), size * 2 // 3)
        end = _start(visible(text[-size:], multiline=True)[::-1], size // 3)[::-1]
        return f"{start}\n[shortened from {len(text):,} characters]\n{end}"


def _conversation_key(step: Step) -> str | None:
    keys = (key for key, value in step.values.items() if is_conversation(value))
    return min(keys, key=lambda key: key != "messages", default=None)


def _left_out(number: int, noun: str, command: Code, which: str = "") -> list[Block]:
    words = f"Left out: {counted(number, noun)} {which}".rstrip()
    return [Paragraph([f"{words}. See ", command, "."], is_note=True)] if number > 0 else []


def _size(text: str) -> int:
    """The most that it takes in Markdown, where a backtick can lengthen the fence at both ends."""
    return len(text.encode()) + 2 * text.count("`")


def _start(text: str, size: int) -> str:
    if _size(text) <= size:
        return text
    end = bisect_right(range(len(text) + 1), size - _size("…"), key=lambda length: _size(text[:length])) - 1
    return text[:end] + "…"
