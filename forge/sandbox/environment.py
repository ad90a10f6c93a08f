"""The interpreter, the command and the variables with which tests run."""

import os
import site
import subprocess
import sys
from pathlib import Path

from forge.repo.repository import Repository

# A list of what may pass, since no list of what may not would catch every secret.
INHERITED = ("LANG", "LC_ALL", "LC_CTYPE", "TZ", "USER", "LOGNAME", "LD_LIBRARY_PATH")
PYTEST = "python3 -m pytest -q"
UNITTEST = "python3 -m unittest"


def environment_for(repository: Repository, copy: Path, home: Path) -> dict[str, str]:
    own_python = Path(sys.executable).parent
    preferred = [own_python] if repository.is_sample else [repository.root / name / "bin" for name in (".venv", "venv")]
    return {name: os.environ[name] for name in INHERITED if name in os.environ} | {
        "PATH": os.pathsep.join(map(str, [*preferred, *os.get_exec_path(), own_python])),
        "HOME": str(home),
        "TMPDIR": str(home),
        # An editable install points at the original; the copy has to come before it.
        "PYTHONPATH": os.pathsep.join(map(str, [copy / "src", copy])),
        "PYTHONUSERBASE": site.getuserbase(),
        # Importing from the repository's virtual environment must not write there.
        "PYTHONDONTWRITEBYTECODE": "1",
        "PYTHONUNBUFFERED": "1",
        "NO_COLOR": "1",
    }


def default_command(repository: Repository, environment: dict[str, str]) -> str:
    if repository.is_sample:
        return UNITTEST
    # Without PYTHONPATH and outside the copy, so that no edited code runs here, where there is no time limit.
    probe = ["python3", "-c", "import importlib.util, sys; sys.exit(not importlib.util.find_spec('pytest'))"]
    lookup = subprocess.run(probe, cwd=environment["HOME"], env=environment | {"PYTHONPATH": ""}, capture_output=True)
    if lookup.returncode == 0:
        return PYTEST
    # Discovery from the top skips a test folder that is not a package.
    has_loose_tests = (repository.root / "tests").is_dir() and "tests/__init__.py" not in repository.files
    return f"{UNITTEST} discover -s tests" if has_loose_tests else UNITTEST
