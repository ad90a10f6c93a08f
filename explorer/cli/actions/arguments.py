"""Reads `PATH=JSON`, `[ID=]JSON` and durations."""

import re
from collections.abc import Iterable
from typing import Any, cast

import click

from explorer.api.actions import Edit, Reply
from explorer.errors import BadInput

_ASSIGNMENT = re.compile(r"""((?:\["(?:[^"\\]|\\.)*"\]|\['[^']*'\]|[^=])+)=(.*)""", re.DOTALL)
_ADDRESSED = re.compile(r"""([^\s="{[][^=:]*)=(.*)""", re.DOTALL)  # a node's name has no colon, so a URL is text
_OPERATIONS = ("set", "append", "insert", "remove")


class EditsInOrder(click.Command):
    """Hands the command `--set` and the other edits as one list, `edits`, in the order in which they came."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        order = self.make_parser(ctx).parse_args(list(args))[2]
        rest = super().parse_args(ctx, args)
        texts = {name: iter(ctx.params.pop(name)) for name in _OPERATIONS}
        ctx.params["edits"] = [(option.name, next(texts[option.name])) for option in order if option.name in texts]
        return rest


def read_edit(option: str, text: str) -> Edit:
    if option == "remove":
        return Edit("remove", text)
    if not (found := _ASSIGNMENT.fullmatch(text)):
        raise BadInput(f"--{option} takes PATH=JSON, such as plan.files[0]=report.py, but got {text[:80]!r}.")
    return Edit(cast(Any, option), found[1], found[2])


def read_answers(texts: Iterable[str]) -> tuple[Reply, ...]:
    return tuple(map(_reply, texts))


def read_results(texts: Iterable[str]) -> tuple[Reply, ...]:
    results = read_answers(texts)
    if any(result.target is None for result in results):
        raise BadInput("""--result takes TASK=JSON, such as notify='{"sent": true}', or a tool call and its text.""")
    return results


def _reply(text: str) -> Reply:
    found = _ADDRESSED.fullmatch(text)
    return Reply.typed(found[2], found[1]) if found else Reply.typed(text)
