"""A try in words: its rehearsal, each task's result against the record, and what the model was sent."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import partial

from rich.text import Text

from explorer.display.actions import Section, rehearsal_sections
from explorer.display.differences import difference_nodes
from explorer.display.outline import Node, note, paged, wrapped
from explorer.display.text import counted, duration, error_line, name_counts, safe_text
from explorer.display.tracebacks import from_users_code, traceback_nodes
from explorer.display.values import contents, value_node
from explorer.errors import Wording
from explorer.history.sends import input_hint
from explorer.runner.rehearsal import Rehearsal
from explorer.runner.trying.batch import NodeRehearsal
from explorer.runner.trying.request import Try
from explorer.runner.trying.results import SENT, ModelCall, TaskResult, TryOutcome
from explorer.values import messages
from explorer.values.error_text import readable_error
from explorer.values.model import ABSENT, Value
from explorer.values.paths import format_path, lookup
from explorer.values.preview import preview
from explorer.worker.conventions import GOTO

TODAYS_PROMPT = "This is the prompt of today's code. The original run's was never stored."
KEEPING = (
    "The result becomes the thread's head, on a new branch, and nothing runs again. The application goes on from "
    "there, and the old head can be restored. What the try wrote to the Store is not kept."
)
_COLOURS = {"same": "green", "changed": "yellow", "fixed": "green", "failed": "red", "asks": "cyan", "stopped": "blue"}
_ROLES = {"human": "cyan", "ai": "green", "system": "magenta", "tool": "yellow"}
_MODELS = {
    "live": "live: it is called, and paid for",
    "recorded": "recorded: a call without a stored reply stops the try",
    "none": "none: the try stops at the first call, and shows its request",
}
_TOOLS = {"live": "live: they really run", "recorded": "recorded: a call without a stored result stops the try"}
_SOURCES = {"live": "live", "recorded": "from the record", "none": "not made"}
_SHARED = ("Inside", "Graph", "Python", "Config", "Context", "Changes")


def try_title(rehearsal: Rehearsal) -> str:
    return f"Try {rehearsal.action.thread_id} at {rehearsal.checkpoint}"


def try_sections(request: Try, rehearsal: Rehearsal, wording: Wording) -> list[Section]:
    shared = dict(rehearsal_sections(rehearsal, wording))
    extent = [f"for up to {request.steps} steps"] if request.steps > 1 else []
    extent += [f"{request.repeat} times over"] if request.repeat > 1 else []
    runs = [*shared.get("Will run", []), *([Text(", ".join(extent), "bold")] if extent else [])]
    return _sections(request, rehearsal, wording, _SHARED, runs, request.repeat)


def try_all_title(plan: NodeRehearsal) -> str:
    return f"Try {plan.node} on {counted(len(plan.calls), 'recorded call')}"


def try_all_sections(request: Try, plan: NodeRehearsal, wording: Wording) -> list[Section]:
    total, threads = len(plan.calls) * request.repeat, len({call.thread_id for call in plan.calls})
    which = "the most recent calls; there are more" if plan.has_more else "all its recorded calls"
    runs = [safe_text(f"{plan.node}, {counted(total, 'time')}, in {counted(threads, 'thread')}", "bold")]
    runs[0].append(f"  {which}", "dim")
    runs += [Text(f"each for up to {request.steps} steps")] if request.steps > 1 else []
    reasons = Counter(skip.worded(wording) for skip in plan.skipped)
    skips = [safe_text(f"{counted(count, 'call')}: {reason}") for reason, count in reasons.items()]
    sections = _sections(request, plan.sample, wording, ("Graph", "Python", "Context"), runs, total)
    return sections + ([Section("Skips", skips)] if skips else [])


def _sections(
    request: Try, rehearsal: Rehearsal, wording: Wording, labels: Sequence[str], runs: list[Text], times: int
) -> list[Section]:
    often = f", each of the {times} times" if times > 1 else ""
    warnings = [f"The node's own side effects are real{often}. Nothing is written to the database."]
    warnings += ["The code that calls this subgraph runs again, up to that call."] if rehearsal.subagent else []
    warnings += [each.worded(wording) for each in rehearsal.notes]
    store = [safe_text(rehearsal.store) + Text("  read, and written only in memory", "dim")] if rehearsal.store else []
    return [
        *(section for section in rehearsal_sections(rehearsal, wording) if section.label in labels),
        *([Section("Store", store)] if store else []),
        Section("Will run", runs),
        Section("Model", [Text(_MODELS[request.model])]),
        Section("Tools", [Text(_TOOLS[request.tools])]),
        Section("Mind", [safe_text(warning, "yellow") for warning in warnings]),
    ]


def section_lines(title: str, sections: Iterable[Section]) -> list[Text]:
    return [safe_text(title, "bold")] + [
        Text.assemble((f"{'' if n else label:<11}", "dim"), line)
        for label, lines in sections
        for n, line in enumerate(lines)
    ]


def verdict_text(verdict: str) -> Text:
    return Text.assemble((f"{verdict:<7}", f"bold {_COLOURS.get(verdict, 'dim')}"))


def result_line(result: TaskResult) -> Text:
    hint = "" if result.input is ABSENT else input_hint(result.input)
    line = Text.assemble(verdict_text(result.verdict), " ", safe_text(result.name, "bold"))
    line += safe_text(f" {hint}" if hint else "")
    has_ended = result.output is not ABSENT
    line += safe_text(f"  → {name_counts(result.next) or 'the end'}" if has_ended else "")
    return line + Text(f"  {duration(result.seconds)}", "dim")


def gist(result: TaskResult) -> str:
    """What happened, for a row of a table."""
    if result.error or result.reason:
        return error_line(result.error) if result.error else str(result.reason)
    if result.verdict == "fixed":
        return f"had failed: {error_line(result.recorded_error or '')}"
    if result.questions:
        return preview(result.questions[0], 100)
    if not result.differences:
        return ""
    first, more = result.differences[0], len(result.differences) - 1
    value = first.before if first.kind == "removed" else first.after
    return f"{format_path(first.path)} {first.kind}: {preview(value, 60)}" + (f", and {more} more" if more else "")


def details_title(result: TaskResult) -> str:
    return "Differences" if result.output is not ABSENT else "Traceback" if result.error else "What happened"


def result_nodes(result: TaskResult, width: int, *, on_screen: bool = False) -> list[Node]:
    """Everything about a result but its prompts. The screen has a line for each, and folds the libraries' frames."""
    nodes = wrapped(result.reason, width, "blue") if result.reason else []
    if result.error:
        shown = result.traceback and (result.traceback if on_screen else from_users_code(result.traceback))
        block = _block("error", shown or result.error, error_line(result.error), "red")
        if on_screen and result.traceback:
            block.children = partial(traceback_nodes, result.traceback)
        nodes.append(block)
    nodes += [value_node(("asks", n), asked, name="asks", is_open=True) for n, asked in enumerate(result.questions)]
    if result.recorded is ABSENT and result.recorded_error:
        nodes.append(Node("before", safe_text(f"It had failed: {error_line(result.recorded_error)}", "dim italic")))
    elif result.recorded is ABSENT and result.output is not ABSENT:
        nodes.append(note("It has no output on record."))
    if result.verdict == "same":
        nodes.append(note("The output and the route are those on record. Ids, timings and usage are not compared."))
    nodes += difference_nodes(result.differences)
    for n, call in enumerate(result.tool_calls):
        label = safe_text(f"tool {call.name}", "bold") + Text(f"  {_SOURCES[call.source]}", "dim")
        nodes.append(Node(("tool", n), label + safe_text(f"  {preview(call.arguments, 80)}"), value=call.arguments))
    return nodes + [Node(("model", n), call_line(call)) for n, call in enumerate(result.model_calls) if on_screen]


def _block(key: str, text: str, title: str, style: str) -> Node:
    return Node(key, safe_text(title, f"bold {style}"), lambda width: wrapped(text.rstrip(), width), True, text)


def output_nodes(output: Value, width: int, error: str | None = None) -> list[Node]:
    """One side of a comparison: an update with its messages in full, and its route."""
    if output is ABSENT:
        return wrapped(readable_error(error).rstrip(), width, "red") if error else [note("No output.")]
    nodes = []
    for key, value in output.items():
        said = value if isinstance(value, list) else [value]
        if said and all(messages.role_of(each) for each in said):
            nodes += _messages(said, key)
        elif key not in (GOTO, SENT):
            nodes.append(value_node(key, value, is_open=True))
    return [*nodes, Node(GOTO, safe_text(f"→ {name_counts(output.get(GOTO, ())) or 'the end'}", "dim"))]


def call_line(call: ModelCall) -> Text:
    facts = [counted(len(call.messages), "message"), counted(len(call.tools), "tool"), _SOURCES[call.source]]
    facts += [f"tokens {call.tokens[0]:,} in, {call.tokens[1]:,} out"] if call.tokens else []
    return safe_text(f"model {call.model}", "bold") + safe_text(f"  in {call.node} · {' · '.join(facts)}", "dim")


def call_nodes(call: ModelCall, *, with_schemas: bool = False) -> list[Node]:
    """The request and its reply, in full."""
    nodes = _messages(call.messages, "messages")
    if call.tools:
        names = [
            str(lookup(tool, ["function", "name"]) if "function" in tool else tool.get("name", "tool"))
            for tool in map(_as_dict, call.tools)
        ]
        tools = [value_node(n, tool, name=name) for n, (name, tool) in enumerate(zip(names, call.tools, strict=True))]
        label = Text("tools  ", "bold") + safe_text(", ".join(names))
        nodes.append(Node("tools", label, lambda _: tools, with_schemas, call.tools))
    nodes += [value_node("options", call.options)] if call.options else []
    if call.reply is not None:
        nodes.append(_message("reply", call.reply, "reply"))
    return nodes + ([_block("error", call.error, "The call failed", "red")] if call.error else [])


def _as_dict(value: Value) -> dict[str, Value]:
    return value if isinstance(value, dict) else {}


def prompt_nodes(results: Sequence[TaskResult]) -> list[Node]:
    calls = [call for result in results for call in result.model_calls]

    def node(n: int) -> Node:
        return Node(n, call_line(calls[n]), lambda _: call_nodes(calls[n]), is_open=n == 0 or len(calls) < 3)

    return [note(TODAYS_PROMPT), *paged(range(len(calls)), node)] if calls else [note("No model was called.")]


def _messages(said: list[Value], key: str) -> list[Node]:
    return paged(range(len(said)), lambda n: _message((key, n), said[n]))


def _message(key: object, message: Value, title: str = "") -> Node:
    role = messages.role_of(message) or "message"
    name = f" {message['name']}" if message.get("name") else ""
    speaker = safe_text(title or f"{role}{name}", f"bold {_ROLES.get(role, 'blue')}")

    def body(width: int) -> list[Node]:
        nodes = []
        for n, block in enumerate(messages.blocks_of(message)):
            lines = wrapped(block, width) if isinstance(block, str) else contents(block, width)
            for line in lines:
                line.key = n, line.key
            nodes += lines if block else []
        for n, call in enumerate(messages.tool_calls_of(message)):
            label = safe_text(f"→ {call.name}", "bold yellow")
            nodes.append(Node(("call", n), label, lambda width, call=call: contents(call.arguments, width), True))  # type: ignore[misc]
        return nodes

    def label() -> Text:
        return speaker + safe_text(" " + preview(message).partition(":")[2], "dim")

    return Node(key, label, body, True, message, open_label=lambda: speaker)


def tally(results: Iterable[TaskResult]) -> Text:
    counts = Counter[str](result.verdict for result in results)
    parts = [Text(f"{counts[each]} {each}", f"bold {colour}") for each, colour in _COLOURS.items() if counts[each]]
    return Text(", ").join(parts) or Text("No result", "bold")


def outcome_lines(outcome: TryOutcome) -> Iterator[Text]:
    """What is said under the results."""
    if (attempts := len(outcome.attempts())) > 1:
        sizes = [len(group) for group in outcome.variants()]
        spread = f"{len(sizes)} different results: {', '.join(f'{size}×' for size in sizes)}"
        yield Text(f"{attempts} attempts gave {'one result' if len(sizes) == 1 else spread}.", "bold")
    if outcome.store_writes:
        yield Text(f"{counted(outcome.store_writes, 'write')} to the Store stayed in memory.", "dim")
    if outcome.error:
        yield safe_text(outcome.traceback.rstrip() or outcome.error, "red", multiline=True)
    if outcome.cancelled:
        yield Text("Cancelled.", "yellow")


def step_rows(results: Sequence[TaskResult]) -> list[Text]:
    """One for each task of a try, with its attempt and its step where there are several."""
    attempts, steps = (max(getattr(result, name) for result in results) > 1 for name in ("attempt", "step"))
    return [
        Text.assemble(
            (f"#{result.attempt:<3}" if attempts else "", "dim"),
            (f"step {result.step:<3}" if steps else "", "dim"),
            result_line(result),
            safe_text(f"  {gist(result)}" if len(results) > 1 else "", "dim"),
        )
        for result in results
    ]


def table_rows(results: Sequence[TaskResult]) -> list[Text]:
    """One for each call of a node."""
    width = min(max((len(result.thread_id) for result in results), default=0), 36)
    return [
        Text.assemble(
            verdict_text(result.verdict),
            safe_text(f" {result.thread_id:<{width}}  "),
            safe_text(f"{result.checkpoint_id[:13]}  {result.label}  ", "dim"),
            safe_text(gist(result)),
        )
        for result in results
    ]
