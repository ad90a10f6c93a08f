"""What the commands share: their common arguments, and printing. Rich is imported only for a person's eyes."""

import errno
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

import click
import msgspec

from explorer.api.database import Database, open_alone
from explorer.api.paging import pages

if TYPE_CHECKING:
    from rich.console import Console
    from rich.text import Text

json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON document.")
ns_option = click.option(
    "--ns", default="", metavar="NS", help="Inside a subagent or subgraph, as `history --json` lists it."
)

_C1_CONTROLS = re.compile(rb"\xc2([\x80-\x9f])")  # JSON allows these, and terminals obey them
_CHUNK = 2**14
_PAGE = 1000
_GAP = b"\0"  # no JSON holds this byte
_encoder = msgspec.json.Encoder()


def opened(location: str, *, with_notice: bool = True) -> Database:
    """The database, closed when the command ends."""
    context = click.get_current_context()
    database = context.with_resource(open_alone(location))
    context.call_on_close(lambda: print_note(database.key_problem) if database.key_problem else None)
    if with_notice and (notice := database.notice):
        print_note(notice)
    return database


def console(*, stderr: bool = False) -> "Console":
    from rich.console import Console

    class RaisingConsole(Console):
        def on_broken_pipe(self) -> None:  # Rich would exit with 1, whatever the command
            raise BrokenPipeError(errno.EPIPE, "The reader has gone")

    return RaisingConsole(stderr=stderr, markup=False, highlight=False, emoji=False)


def print_lines(*lines: "Text") -> None:
    out = console()
    for line in lines:
        out.print(line, soft_wrap=True)


def print_note(text: str) -> None:
    """A remark on what has been printed. It goes to stderr, so that a pipe gets only the result."""
    from explorer.display.text import visible

    sys.stdout.flush()
    print(visible(text), file=sys.stderr)


def print_json(document: object) -> None:
    """An iterator or a packed list in the document is printed as an array, a page at a time."""
    long_lists: list[Iterable[object]] = []

    def set_aside(value: object) -> msgspec.Raw:
        if not isinstance(value, Iterator | Sequence):
            raise TypeError(f"{type(value).__name__} is not JSON")
        long_lists.append(value)
        return msgspec.Raw(_GAP)

    first, *rest = msgspec.json.encode(document, enc_hook=set_aside).split(_GAP)
    _write(first)
    for items, after in zip(long_lists, rest, strict=True):
        opening = b"["
        for page in pages(items, _PAGE):
            _write(opening + _encoder.encode(page)[1:-1])
            opening = b","
        _write((b"[]" if opening == b"[" else b"]") + after)
    _write(b"\n")


def print_json_list(items: Iterable[object]) -> None:
    """Prints items as they come, so that a long list is never in memory."""
    pending = bytearray(b"[")
    for number, item in enumerate(items):
        pending += b",\n" if number else b""
        _encoder.encode_into(item, pending, -1)
        if len(pending) > _CHUNK:
            _write(pending)
            pending = bytearray()
    _write(pending + b"]\n")


def _write(data: bytes | bytearray) -> None:
    sys.stdout.buffer.write(data if data.isascii() else _C1_CONTROLS.sub(lambda found: b"\\u%04x" % found[1][0], data))
