"""What is typed into the thread list's filter."""

import re
from collections.abc import Sequence

from explorer.api.choosing import has_values, read_where
from explorer.api.database import ThreadSummary
from explorer.api.watching import ThreadDetails
from explorer.display.text import error_line

_WORD = re.compile(r'(?:"[^"]*"?|[^\s"])+')
_CONDITION = re.compile(r"[\w.:/-]+=(?!=)")


class ThreadQuery:
    """Words that must all be found, and `key=value` conditions as for `--where`. Quotes keep words together."""

    def __init__(self, typed: str = "") -> None:
        words = [word.replace('"', "") for word in _WORD.findall(typed)]
        conditions = list(filter(_CONDITION.match, words))
        self._words = [word.casefold() for word in words if word and word not in conditions]
        self._where = read_where(conditions)

    def __bool__(self) -> bool:
        return bool(self._words or self._where)

    @property
    def needs_metadata(self) -> bool:
        return bool(self._where)

    def keys_among(self, known: frozenset[str]) -> set[str]:
        """The conditions that are about metadata. The others are text, such as the `code=429` of an error."""
        return {key for key in self._where if key.partition(".")[0] in known}

    def needs_titles(self, known: frozenset[str]) -> bool:
        return bool(self._words) or len(self.keys_among(known)) < len(self._where)

    def matches(self, threads: Sequence[ThreadSummary], details: ThreadDetails) -> list[bool]:
        """A flag for each thread."""
        flags, keys = [True] * len(threads), self.keys_among(details.metadata_keys)
        for word in self._words:
            flags = [so_far and word in _text_of(each, details) for so_far, each in zip(flags, threads, strict=True)]
        for key, values in self._where.items():
            pairs = zip(flags, threads, strict=True)
            flags = [so_far and _meets(each, details, key, values, key in keys) for so_far, each in pairs]
        return flags


def _meets(thread: ThreadSummary, details: ThreadDetails, key: str, values: Sequence[str], is_a_key: bool) -> bool:
    if not is_a_key:
        return any(f"{key}={value}".casefold() in _text_of(thread, details) for value in values)
    metadata = details.metadata.get(thread.thread_id, {})
    return has_values(metadata, {key: tuple(values)}) or ("" in values and key in metadata)


def _text_of(thread: ThreadSummary, details: ThreadDetails) -> str:
    text = f"{thread.thread_id} {details.titles.get(thread.thread_id) or ''} {thread.status}"
    if thread.status != "done":
        text = " ".join((text, thread.node or "", error_line(thread.error), *(thread.next or ())))
    return text.casefold()
