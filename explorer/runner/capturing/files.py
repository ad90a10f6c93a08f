"""The two files of a captured step. Both are written, or neither."""

import json
import os
import re
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

from explorer.errors import BadInput, CannotWrite

VERSION = 1
"""Of the data file. Every later release reads all earlier versions."""
_WIDTH = 120


def paths_for(to: str | os.PathLike[str]) -> tuple[Path, Path]:
    """The test's and the data's, if both are free."""
    test = Path(os.path.expanduser(to))  # noqa: PTH111
    if not re.fullmatch(r"(test_[\w-]+|[\w-]+_test)\.py", test.name):
        raise BadInput(f"pytest would not find a test in {os.fspath(to)!r}. Name it like tests/test_refund.py.")
    paths = test, test.with_suffix(".json")
    for path in paths:
        if os.path.lexists(path):
            raise CannotWrite(f"{path} exists already, and is never overwritten. Choose another name, or delete it.")
    return paths


def write_new(texts: dict[Path, str]) -> None:
    def remove(delete: Any) -> None:
        with suppress(OSError):
            delete()

    with ExitStack() as undo:
        for path, text in texts.items():
            try:
                for folder in reversed(path.parents):
                    if not folder.exists():
                        folder.mkdir()
                        undo.callback(remove, folder.rmdir)
                with path.open("xb") as file:
                    undo.callback(remove, path.unlink)
                    file.write(text.encode(errors="backslashreplace"))
            except OSError as error:
                raise CannotWrite(f"{path} cannot be written: {error.strerror}.") from None
        undo.pop_all()


def json_text(value: Any, indent: str = "") -> str:
    """What fits on a line stays on one, so that a message is not spread over ten."""
    flat = json.dumps(value, ensure_ascii=False)
    if len(flat) + len(indent) <= _WIDTH or not isinstance(value, dict | list):
        return flat
    inner = indent + " "
    if isinstance(value, list):
        return "[\n" + ",\n".join(inner + json_text(item, inner) for item in value) + f"\n{indent}]"
    lines = (f"{inner}{json_text(key)}: {json_text(item, inner)}" for key, item in value.items())
    return "{\n" + ",\n".join(lines) + f"\n{indent}}}"
