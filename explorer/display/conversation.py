"""Messages as a conversation: each tool call beside its result."""

from collections.abc import Mapping

from rich.text import Text

from explorer.analysis.stats.tokens import Tokens, conversation_tokens
from explorer.display.markdown import markdown_lines
from explorer.display.outline import TEXT_PAGE, Node, note, paged, wrapped
from explorer.display.text import safe_text
from explorer.display.values import contents, guess_notes, value_node
from explorer.history.state import State
from explorer.history.step import Step
from explorer.values import messages
from explorer.values.message_size import size_of
from explorer.values.model import Value, is_unreadable
from explorer.values.paths import Path, format_path, lookup
from explorer.values.preview import byte_size, counted, preview
from explorer.worker.conventions import START

_COLOURS = {"human": "cyan", "ai": "green", "system": "magenta", "tool": "yellow"}
_LISTED, _OPEN = 200, 12
_LARGE = 10_000  # bytes, about 2,500 tokens


def conversation_nodes(
    state: State,
    subagents: Tokens | None = (0, 0),
    flags: Mapping[str, str] | None = None,
    *,
    tools_are_due: bool = False,
) -> list[Node]:
    """`subagents` is what they used beyond the state's messages, or None while that is being counted.

    `flags` has a finding's code by a message's path.
    """
    tree = state.tree
    paths: list[Path] = [(key,) for key in state.values]
    paths += [(START, key) for key in state.input] if isinstance(state.input, dict) else []
    found = [_Conversation(lookup(tree, path), path) for path in paths if messages.is_conversation(lookup(tree, path))]
    for conversation in found:
        conversation.flags, conversation.tools_are_due = flags or {}, tools_are_due
    if found:
        min(found, key=lambda conversation: not conversation.is_main).subagents = subagents
    nodes = [node for conversation in found for node in conversation.nodes(state)]
    if nodes:
        return nodes
    unread = [note(f"{key} cannot be read: {value}") for key, value in tree.items() if is_unreadable(value)]
    if state.problem and not tree:
        unread = [note(f"This checkpoint cannot be read: {state.problem}")]
    return unread + guess_notes(state, {"messages"}) or [note("This state has no messages.")]


def tools_are_due(step: Step) -> bool:
    """Whether the last reply's calls are on their way: to a tool node, through middleware, or to a reviewer."""
    return step.status != "failed" and any(
        task.interrupts or task.name == "tools" or str(task.name).endswith(".after_model") for task in step.all_tasks
    )


class _Conversation:
    def __init__(self, items: list[Value], path: Path) -> None:
        self._items, self._path = items, path
        self.flags: Mapping[str, str] = {}
        self.tools_are_due = False
        self.is_main = path == ("messages",)
        self.subagents: Tokens | None = (0, 0)
        self._calls: dict[int, list[tuple[messages.ToolCall, int | None]]] = {}
        # Some providers reuse call ids, so a result belongs to the latest call before it that has none yet.
        waiting: dict[str | None, list[tuple[int, int]]] = {}
        self._results: set[int] = set()
        for index, message in enumerate(items):
            if not isinstance(message, dict):
                continue
            for position, call in enumerate(messages.tool_calls_of(message)):
                self._calls.setdefault(index, []).append((call, None))
                waiting.setdefault(call.id, []).append((index, position))
            if "tool_call_id" in message and (callers := waiting.get(str(message["tool_call_id"]))):
                caller, position = callers.pop()
                self._calls[caller][position] = (self._calls[caller][position][0], index)
                self._results.add(index)

    def _lacking(self, index: int) -> int:
        """How many of a message's calls have no result, and are not about to get one."""
        if self.tools_are_due and self._results.issuperset(range(index + 1, len(self._items))):
            return 0
        return sum(result is None for _, result in self._calls.get(index, ()))

    def nodes(self, state: State) -> list[Node]:
        shown = [index for index in range(len(self._items)) if index not in self._results]
        earlier, recent = shown[:-_LISTED], shown[-_LISTED:]
        nodes = [self._message(index, is_open=index >= recent[-_OPEN:][0]) for index in recent]
        if earlier:
            label = Text(f"{counted(len(earlier), 'earlier message')}", "dim")
            nodes.insert(0, Node((self._path, "earlier"), label, lambda _: paged(earlier, self._message)))
        nodes += guess_notes(state, [str(self._path[0])])
        return [*nodes, Node(self._path, self._totals(), value=self._items, path=self._path, is_landing=True)]

    def _totals(self) -> Text:
        name = (
            "(input)" + format_path(self._path).removeprefix(START) if len(self._path) > 1 else format_path(self._path)
        )
        line = safe_text(f"── {name}: {counted(len(self._items), 'message')}{self._total_tokens()}", "dim")
        if unanswered := sum(map(self._lacking, self._calls)):
            return Text.assemble(line, (f"  ⚠ {counted(unanswered, 'call')} without a result", "yellow"))
        return line

    def _total_tokens(self) -> str:
        own, more = conversation_tokens(self._items), self.subagents
        if more is None:
            return " · counting tokens…" if any(own) else ""
        total = _tokens((own[0] + more[0], own[1] + more[1]), " · tokens ")
        return total + (f" ({_tokens(more, 'subagents: ')})" if any(more) else "")

    def _message(self, index: int, *, is_open: bool = False) -> Node:
        message, path = self._items[index], (*self._path, index)
        role = messages.role_of(message)
        if role is None:
            return value_node(path, message, path, f"[{index}]")

        def title() -> Text:
            name = f" {message['name']}" if message.get("name") else ""
            speaker = safe_text(f"{role}{name}"[:200], f"bold {_COLOURS.get(role, 'blue')}")
            line = Text.assemble(speaker, (f"  [{index}]  ", "dim"), _size(size_of(message)))
            line.append(_tokens(messages.tokens_of([message]), "  "), "dim")
            if self._lacking(index):
                line.append("  ⚠ no result", "yellow")
            elif flag := self.flags.get(format_path(path)):
                line.append(f"  ⚠ {flag}", "yellow")
            return line

        def label() -> Text:
            # A closed message hides its results, and a large one must still be seen.
            results = sum(size_of(self._items[at]) for _, at in self._calls.get(index, ()) if at is not None)
            large = Text("  ← ", "yellow") + _size(results) if results >= _LARGE else Text()
            return title() + large + safe_text(" " + preview(message).partition(":")[2], "dim")

        def body(width: int) -> list[Node]:
            calls = [self._call(index, position, *pair) for position, pair in enumerate(self._calls.get(index, ()))]
            return _content(message, path, width, is_prose=role != "tool") + calls

        return Node(path, label, body, is_open, message, path, open_label=title)

    def _call(self, index: int, position: int, call: messages.ToolCall, result: int | None) -> Node:
        name, arguments = safe_text(f"→ {call.name}", "bold yellow"), preview(call.arguments)
        is_long = len(arguments) > 60  # then they have a line of their own, which opens
        label = name + safe_text(f"  {arguments}")

        def details(_: int) -> list[Node]:
            nodes = [value_node("arguments", call.arguments)] if is_long else []
            if result is not None:
                return [*nodes, self._result(result)]
            missing = Text("⚠ no result", "yellow") if self._lacking(index) else Text("no result yet", "dim")
            return [*nodes, Node("result", missing)]

        inside = ("tool_calls", position, "args")
        path = (*self._path, index, *inside) if lookup(self._items[index], inside) is call.arguments else None
        node = Node(("call", position), label, details, is_open=True, value=call.arguments, path=path)
        node.open_label = lambda: name if is_long else label
        return node

    def _result(self, index: int) -> Node:
        message, path = self._items[index], (*self._path, index)
        failed = message.get("status") == "error"
        arrow = ("← error ", "red") if failed else ("← ", "yellow")
        mark = Text.assemble(arrow, _size(size_of(message)), "  ")
        label = Text.assemble(mark, safe_text(preview(message).partition(":")[2].lstrip()))
        return Node(
            "result",
            label,
            lambda width: _content(message, path, width),
            value=message,
            path=path,
            open_label=lambda: mark,
        )


def _size(size: int) -> Text:
    return Text.assemble((byte_size(size), "bold reverse yellow" if size >= _LARGE else "dim"))


def _tokens(tokens: Tokens, lead: str) -> str:
    read, written = tokens
    return f"{lead}{read:,} in, {written:,} out" if read or written else ""


def _content(message: Value, path: Path, width: int, *, is_prose: bool = False) -> list[Node]:
    nodes: list[Node] = []
    for position, block in enumerate(messages.blocks_of(message)):
        if not isinstance(block, str):
            nodes.append(_block(position, block))
            continue
        if len(block) <= TEXT_PAGE and (is_prose or "\n```" in block):
            lines = [Node(number, line) for number, line in enumerate(markdown_lines(block, width))]
        else:
            lines = wrapped(block, width)
        for line in lines:
            line.key, line.value, line.path = (position, line.key), message["content"], (*path, "content")
        nodes += lines
    return nodes


def _block(position: int, block: Value) -> Node:
    """Reasoning, an image, a file: a summary, with the stored fields underneath."""
    kind = str(block.get("type", "block")) if isinstance(block, dict) else "block"
    return Node(
        position,
        safe_text(f"‹{kind}› {_summary(block)}", "dim italic"),
        lambda width: contents(block, width),
        value=block,
    )


def _summary(block: Value) -> str:
    match block:
        case {"base64": str(data)} | {"data": str(data)} | {"source": {"data": str(data)}}:
            kind = block.get("mime_type") or block.get("media_type") or lookup(block, ["source", "media_type"])
            return f"{kind if isinstance(kind, str) else 'binary'}, {byte_size(len(data) * 3 / 4)}"
        case (
            {"url": str(url)}
            | {"image_url": str(url)}
            | {"image_url": {"url": str(url)}}
            | {"file": {"file_data": str(url)}}
        ):
            kind = url[:100].removeprefix("data:").partition(";")[0]
            return f"{kind}, {byte_size(len(url) * 3 / 4)}" if url.startswith("data:") else url[:200]
        case {"thinking": str(text)} | {"reasoning": str(text)} | {"name": str(text)}:
            return text[:200]
    return preview(block)
