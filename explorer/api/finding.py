"""Where a project keeps its threads."""

import os
from pathlib import Path

from explorer.storage.finding import find_locations


def find(folder: str | os.PathLike[str] = ".") -> list[str]:
    """What `open` can be given: the folder's `.langgraph_api`, then its checkpoint files, the last written first."""
    return find_locations(Path(folder))
