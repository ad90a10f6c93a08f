"""The files of Deep Agents: under the key `files`, a dict from each path to its `content` and times."""

from explorer.values.model import Value

FILES = "files"
LARGE_RESULTS = "/large_tool_results/"
"""Where Deep Agents moves a long tool result, under the id of its call."""
TIMES = ("created_at", "modified_at")


def file_text(content: Value) -> str | None:
    """A file's `content` as text. Older releases stored a list of lines."""
    if isinstance(content, list) and all(isinstance(line, str) for line in content):
        return "\n".join(content)
    return content if isinstance(content, str) else None


def is_file(value: Value) -> bool:
    return type(value) is dict and isinstance(value.get("content"), str | list)


def is_plain_file(value: Value) -> bool:
    """Whether it has no key that a file lacks, as a message has."""
    return is_file(value) and value.keys() <= {"content", "encoding", *TIMES}


def holds_files(value: Value) -> bool:
    """Whether it is the files, or a write to them. None deletes a file, and the first releases stored bare text."""
    return type(value) is dict and all(one is None or isinstance(one, str) or is_file(one) for one in value.values())
