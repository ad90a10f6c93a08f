"""Facts added up."""

import math
from array import array
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence

import msgspec

from explorer.analysis.stats.digests import Digests
from explorer.analysis.stats.facts import Fact


class NodeStats(msgspec.Struct):
    name: str
    inside: tuple[str, ...]
    """The nodes or subagents around it, outermost first."""
    runs: int = 0
    failures: int = 0
    timed_runs: int = 0
    p50_seconds: float | None = None
    p95_seconds: float | None = None
    total_seconds: float | None = None


class ToolStats(msgspec.Struct):
    name: str
    calls: int = 0
    errors: int = 0


class TokenStats(msgspec.Struct):
    """Of a model, or of an agent."""

    name: str
    calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    calls_without_usage: int = 0

    @property
    def tokens(self) -> int:
        return self.input_tokens + self.output_tokens


class Stats(msgspec.Struct):
    threads: int
    nodes: list[NodeStats]
    """Those that took the most time first."""
    tools: list[ToolStats]
    models: list[TokenStats]
    agents: list[TokenStats]
    """The same calls, by the subgraph or subagent that made them. The root graph's name is empty."""
    threads_with_unstored_steps: int
    unreadable_threads: int
    copied_runs: int
    """Runs that are also in another of the threads, and were counted once."""


def add_up(facts: Iterable[Fact], threads: int) -> Stats:
    counts: Counter[tuple[str, str, tuple[str, ...]]] = Counter()
    times: defaultdict[tuple[str, tuple[str, ...]], array[float]] = defaultdict(lambda: array("d"))
    models: dict[str, TokenStats] = {}
    agents: dict[str, TokenStats] = {}
    for fact in _once(facts, counts):
        if fact.kind == "time":
            times[fact.name, fact.inside].append(fact.seconds)
        elif fact.kind == "reply":
            _add_reply(models, fact.name, fact.tokens)
            _add_reply(agents, " › ".join(fact.inside), fact.tokens)
        else:
            counts[fact.kind, fact.name, fact.inside if fact.kind in ("run", "failure") else ()] += 1
    nodes = [
        _node(name, inside, runs, counts["failure", name, inside], sorted(times[name, inside]))
        for (kind, name, inside), runs in counts.items()
        if kind == "run"
    ]
    names = {name for kind, name, _ in counts if kind in ("tool call", "tool error")}
    tools = [ToolStats(name, counts["tool call", name, ()], counts["tool error", name, ()]) for name in names]
    return Stats(
        threads,
        sorted(nodes, key=lambda node: (-(node.total_seconds or 0), -node.runs, node.inside, node.name)),
        sorted(tools, key=lambda tool: (-tool.errors, -tool.calls, tool.name)),
        sorted(models.values(), key=lambda model: (-model.tokens, model.name)),
        sorted(agents.values(), key=lambda agent: (-agent.tokens, agent.name)),
        counts["unstored", "", ()],
        counts["unreadable", "", ()],
        counts["copied", "", ()],
    )


def _once(facts: Iterable[Fact], counts: Counter[tuple[str, str, tuple[str, ...]]]) -> Iterator[Fact]:
    counted, made = Digests(), Digests()
    given: dict[int, Fact] = {}
    for fact in facts:
        if fact.is_given:
            given[fact.message] = fact
        elif fact.key not in counted:
            counted.add(fact.key)
            made.add(fact.message)
            yield fact
        elif fact.kind == "run":
            counts["copied", "", ()] += 1
    yield from (fact for message, fact in given.items() if message not in made)


def _add_reply(totals: dict[str, TokenStats], name: str, tokens: tuple[int, int] | None) -> None:
    total = totals.get(name) or totals.setdefault(name, TokenStats(name))
    total.calls += 1
    if tokens:
        total.input_tokens += tokens[0]
        total.output_tokens += tokens[1]
    else:
        total.calls_without_usage += 1


def _node(name: str, inside: tuple[str, ...], runs: int, failures: int, times: Sequence[float]) -> NodeStats:
    if not times:
        return NodeStats(name, inside, runs, failures)
    p50, p95 = (times[math.ceil(len(times) * percent / 100) - 1] for percent in (50, 95))  # by nearest rank
    return NodeStats(name, inside, runs, failures, len(times), p50, p95, round(math.fsum(times), 6))
