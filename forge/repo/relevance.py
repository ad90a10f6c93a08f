"""Which files to show the planner, in a repository too large to show whole."""

import math
import re
from collections import Counter

from forge.errors import EditError
from forge.repo.repository import Repository

MAX_SEARCHED = 3000
MAX_LISTED = 150
WORTH_OF_A_WORD_IN_THE_PATH = 3


def relevant_files(repository: Repository, issue: str) -> list[str]:
    """Editable files, best first. A word of the issue counts for more the fewer files have it."""
    wanted = _words(issue)
    in_path = {path: wanted & _words(path) for path in repository.files}
    in_text: dict[str, set[str]] = {}
    for path in sorted(in_path, key=lambda path: (-len(in_path[path]), path))[:MAX_SEARCHED]:
        try:
            in_text[path] = wanted & _words(repository.original(path) or "")
        except EditError:
            continue
    files_with = Counter(word for path in in_text for word in in_text[path] | in_path[path])

    def worth(words: set[str]) -> float:
        return math.fsum(math.log(1 + len(in_text) / files_with[word]) for word in words)

    def rank(path: str) -> tuple[bool, float, str]:
        return path not in issue, -worth(in_text[path]) - WORTH_OF_A_WORD_IN_THE_PATH * worth(in_path[path]), path

    return sorted(in_text, key=rank)[:MAX_LISTED]


def _words(text: str) -> set[str]:
    return set(re.findall(r"[^\W_]{3,}", text.lower()))
