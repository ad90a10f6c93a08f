"""Where the Python that runs the tests keeps its files."""

import os
import shutil
import subprocess
from pathlib import Path
from typing import NamedTuple

PROBE = r"import sys; print('', sys.executable, sys.prefix, sys.base_prefix, *sys.path, sep='\0', end='\0')"


class Interpreter(NamedTuple):
    search_path: str
    """The PATH, on which `python3` is found without a version manager's shim."""
    prefixes: tuple[Path, ...] = ()
    paths: tuple[Path, ...] = ()
    """The executable, and all that it imports from."""


def find_interpreter(repository: Path, environment: dict[str, str]) -> Interpreter:
    """Asks in the original, where a shim finds the repository's `.python-version` and no edit of the model."""
    folders = environment["PATH"].split(os.pathsep)
    found = shutil.which("python3", path=environment["PATH"])
    if not found:
        return Interpreter(environment["PATH"])
    answer = subprocess.run(
        [Path(found).absolute(), "-c", PROBE],
        cwd=repository,
        env=environment | {"PYTHONPATH": ""},
        stdin=subprocess.DEVNULL,
        capture_output=True,
    )
    if answer.returncode:
        return Interpreter(environment["PATH"])
    executable, prefix, base_prefix, *imports = map(Path, os.fsdecode(answer.stdout).split("\0")[1:-1])
    folders.insert([Path(folder) for folder in folders].index(Path(found).parent), str(executable.parent))
    return Interpreter(os.pathsep.join(dict.fromkeys(folders)), (prefix, base_prefix), (executable, *imports))
