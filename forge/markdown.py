"""Markdown for prompts and for the thread's conversation."""

import re

from forge.state import Plan


def code(text: str, language: str = "") -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    body = text.replace("\r\n", "\n").removesuffix("\n")
    return f"{fence}{language}\n{body}\n{fence}"


def plan(plan: Plan) -> str:
    steps = "\n".join(f"{number}. {step}" for number, step in enumerate(plan.steps, 1))
    return paragraphs(plan.summary, steps, "**Files:** " + ", ".join(f"`{path}`" for path in plan.files))


def with_diff(text: str, diff: str) -> str:
    return paragraphs(text, diff and code(re.sub(r"(?m)^diff --git .*\n", "", diff), "diff"))


def paragraphs(*parts: str) -> str:
    return "\n\n".join(part for part in parts if part)


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"
