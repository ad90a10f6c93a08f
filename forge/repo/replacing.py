"""One replacement in one text. Models write LF; a file keeps the line endings that it has."""

import re

from forge.errors import EditError
from forge.state import Replacement

LINE_END = r"\r?\n"


def replace(text: str, replacement: Replacement, path: str) -> str:
    newline = "\r\n" if text.count("\r\n") * 2 > text.count("\n") else "\n"
    new = re.sub(LINE_END, newline, replacement.new)
    if not replacement.old:
        last_line_is_open = text and new and not text.endswith("\n")
        return text + (newline if last_line_is_open else "") + new

    pattern = LINE_END.join(map(re.escape, re.split(LINE_END, replacement.old)))
    # Models end the last line even where the file does not.
    if text and not text.endswith("\n") and not re.search(pattern, text) and re.search(pattern, text + newline):
        return replace(text + newline, replacement, path).removesuffix(newline)
    replaced, found = re.subn(pattern, lambda _: new, text)
    if found != 1:
        raise EditError(f"The text to replace must occur once in {path}, but occurs {found} times: {replacement.old!r}")
    return replaced
