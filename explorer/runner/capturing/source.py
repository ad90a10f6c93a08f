"""The text of the pytest file. Stored text gets into it only as a Python literal."""

import re
from typing import Any

_HEAD = '''"""A recorded step, run with today's code. Its state and replies are in the .json file beside this one."""

from pathlib import Path

from explorer.testing import CapturedStep

STEP = CapturedStep(Path(__file__).with_suffix(".json"))

'''
_QUOTED = 100


def literal(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{literal(key)}: {literal(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(literal, value)) + "]"
    text = repr(value)
    if isinstance(value, str) and text.startswith("'") and '"' not in value:
        return f'"{text[1:-1]}"'
    return f'float("{text}")' if isinstance(value, float) and text.lstrip("-").isalpha() else text


def source_of(stem: str, graph: str, tasks: list[dict[str, Any]], options: dict[str, Any]) -> str:
    """`options` are keyword arguments of `CapturedStep.run`."""
    name = re.sub(r"\W", "_", stem.removeprefix("test_").removesuffix("_test"), flags=re.ASCII)
    arguments = [f"graph={literal(graph)},", *(f"{key}={literal(value)}," for key, value in options.items())]
    if options["tools"] == "live":
        arguments[-1] += '  # they really run; "recorded" gives their stored results instead'
    checks, comments = _checks(tasks), []
    if errors := [task["error"] for task in tasks if "error" in task]:
        error = errors[0] if len(errors[0]) <= _QUOTED else errors[0][:_QUOTED] + "…"
        comments = [f"# Fails until this is fixed: {error if error.isprintable() else literal(error)}"]
    call = ["result = STEP.run(" if checks else "STEP.run(", *(f"    {each}" for each in arguments), ")"]
    body = [*comments, *call, *([""] if checks else []), *checks]
    if not checks:
        body += ["# `run` raises what the step raises. Check its result's `output` and `route` here once it passes."]
    return "\n".join([_HEAD, f"def test_{name}():", *(f"    {line}".rstrip() for line in body), ""])


def _checks(tasks: list[dict[str, Any]]) -> list[str]:
    outcomes, checks = {task["outcome"] for task in tasks}, []
    if "tool error" in outcomes:
        checks.append("assert result.tool_errors == []")
    if "asked" in outcomes:
        checks.append("result.assert_same_questions()")
    if "finished" in outcomes:
        checks.append("result.assert_same_output()  # ids, timings and usage apart")
    if outcomes == {"finished"}:
        checks.append(f"assert result.route == {literal(sorted(node for task in tasks for node in task['route']))}")
    return checks
