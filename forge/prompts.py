"""The parts from which prompts are built."""

from collections.abc import Iterable, Sequence

from forge import markdown
from forge.repo.repository import Repository
from forge.state import FileEdit

BACKGROUND_CHARACTERS = 24_000
FILE_TO_EDIT = "The file to edit"

HOW_TO_REPLACE = """\
Give each change as a replacement. Copy `old` exactly from the file, with its indentation, and with enough lines that \
it occurs only once. An empty `old` appends `new` to the file, which is also how to write a new file. \
Change as little as you can, in the style of the code around it."""


def sections(bodies: dict[str, str]) -> str:
    return "\n\n".join(f"# {title}\n\n{body}" for title, body in bodies.items() if body)


def file_section(repository: Repository, path: str, edits: Sequence[FileEdit]) -> str:
    text = repository.current(path, edits)
    return f"## {path}\n\n" + ("This file does not exist yet." if text is None else markdown.code(text))


def background(repository: Repository, paths: Iterable[str], edits: Sequence[FileEdit]) -> str:
    """As many of the files as fit, in their order."""
    shown = ""
    for path in paths:
        section = file_section(repository, path, edits) + "\n\n"
        if len(shown) + len(section) <= BACKGROUND_CHARACTERS:
            shown += section
    return shown.rstrip()


def file_to_edit(prompt: str) -> str:
    """The path that an editor's prompt asks about."""
    return prompt.rpartition(f"# {FILE_TO_EDIT}\n\n## ")[2].partition("\n")[0]
