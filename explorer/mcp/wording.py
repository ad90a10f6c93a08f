"""Values, messages and differences as short lines, masked before they are cut."""

import json
import re
from collections.abc import Iterator
from itertools import islice

from explorer.api.masked import Masker, role_of
from explorer.api.values import Path, Value, format_path
from explorer.display.text import age, counted
from explorer.display.text_changes import changed_lines

WIDTH = 200
CUT = "read(path) gives what … cuts."
_LONGEST_COMPARED = 200_000


def cut(text: str, width: int) -> str:
    """For text that is masked already."""
    return text if len(text) <= width else text[: width - 1] + "…"


def ago(time: str | None) -> str:
    return {"now": "just now", "?": "time unknown"}.get(text := age(time), f"{text} ago")


def quoted(name: object) -> str:
    """An id or a name, so that it is plain where it ends."""
    return text if re.fullmatch(r"[\w.:|@/+-]+", text := str(name)) else json.dumps(text, ensure_ascii=False)


def path_text(masker: Masker, path: Path) -> str:
    return format_path([part if isinstance(part, int) else masker.text(str(part)) for part in path])


def value_text(masker: Masker, value: Value, width: int | None = WIDTH, name: Value = None) -> str:
    """Where it is cut, its size says whether it is worth reading."""
    text = masker.line(value, width, name)
    if role := role_of(value):
        facts = [masker.text(value["name"])[:60]] if isinstance(value.get("name"), str) else []
        facts += ["ERROR"] if value.get("status") == "error" else []
        text = " ".join((role, *facts)) + text[len(role) :] if text.startswith(role) else text
        value = value.get("content") if isinstance(value.get("content"), str) else None
    elif text.endswith("…") and isinstance(value, dict) and all(isinstance(item, dict) for item in value.values()):
        text = "keys " + masker.line(list(islice(value, WIDTH)), width)  # an agent's files, say, are known by name
    is_large = isinstance(value, str | list | dict) and len(value) > (2 * WIDTH if isinstance(value, str) else 1)
    if text.endswith("…") and is_large:
        unit = "char" if isinstance(value, str) else "item" if isinstance(value, list) else "key"
        return f"{text} ({counted(len(value), unit)})"
    return text


def difference_lines(
    masker: Masker, path: Path, kind: str, before: Value, after: Value, name: Value, width: int | None = WIDTH
) -> Iterator[str]:
    where = path_text(masker, path)
    if kind in ("added", "removed"):
        sign, value = ("+", after) if kind == "added" else ("-", before)
        yield f"{sign} {where} {value_text(masker, value, width, name)}"
        return
    are_texts = isinstance(before, str) and isinstance(after, str)
    if are_texts and WIDTH // 2 < max(len(before), len(after)) <= _LONGEST_COMPARED:
        old, new = masker.value(before, name), masker.value(after, name)
        yield f"~ {where}{' differs only in a secret' if old == new else ''}"
        yield from (f"  {line.plain}" for line in changed_lines(old, new, 2 * _LONGEST_COMPARED) if old != new)
        return
    old, new = (value_text(masker, side, width, name) for side in (before, after))
    yield f"{'? (may differ)' if kind == 'unknown' else '~'} {where} {old} → {new}"
