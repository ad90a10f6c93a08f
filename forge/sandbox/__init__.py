"""Runs a repository's tests, confined, in a temporary copy that has the edits."""

import re
import tempfile
from collections.abc import Iterable
from pathlib import Path

from forge.errors import ConfinementError
from forge.repo.repository import Repository
from forge.requirements import require_posix
from forge.sandbox.access import access_for
from forge.sandbox.confinement import confining_command
from forge.sandbox.copying import copy_with_edits
from forge.sandbox.environment import default_command, environment_for
from forge.sandbox.interpreter import find_interpreter
from forge.sandbox.process import run_in_own_group
from forge.state import FileEdit, TestResult

DEFAULT_TIMEOUT = 120
COMMAND_NOT_FOUND = 127
# Before Python 3.12, unittest exits with 0 when it finds no test.
NO_TESTS = re.compile(r"^(Ran 0 tests|=* ?no tests ran) in ", re.MULTILINE)


def run_tests(
    repo_path: str | Path,
    timeout: float = DEFAULT_TIMEOUT,
    *,
    edits: Iterable[FileEdit] = (),
    command: str | None = None,
    confined: bool = True,
    allow_network: bool = False,
    allow_read: Iterable[str | Path] = (),
) -> TestResult:
    """Where nothing can confine the tests, they run only if there are no edits. Else it raises ConfinementError."""
    require_posix()
    repository, edits = Repository(repo_path), list(edits)
    with tempfile.TemporaryDirectory(prefix="forge-", ignore_cleanup_errors=True) as scratch:
        home = Path(scratch).resolve()
        copy = home / "work" / repository.root.name
        copy_with_edits(repository, edits, copy)
        environment = environment_for(repository, copy, home)
        confining: list[str] = []
        if confined:
            python = find_interpreter(repository.root, environment)
            environment["PATH"] = python.search_path
            asked = [Path(path).expanduser().absolute() for path in allow_read]
            access = access_for(home, repository.root, python, environment, network=allow_network, asked=asked)
            try:
                confining = confining_command(access)
            except ConfinementError:
                if edits:
                    raise
        command = command or default_command(repository, environment)
        exit_code, output = run_in_own_group([*confining, "/bin/sh", "-c", command], copy, environment, timeout)

    # The copy is gone, and the fixer knows files by their paths in the repository.
    output = output.replace(f"{copy}/", "").replace(str(copy), ".")
    found_tests = exit_code != COMMAND_NOT_FOUND and not NO_TESTS.search(output)
    if exit_code is None:
        summary = f"The tests were stopped after {timeout:g} s."
    elif not found_tests:
        summary = f"`{command}` ran no tests."
    else:
        summary = "The tests passed." if exit_code == 0 else f"The tests failed with exit status {exit_code}."
    passed = exit_code == 0 and found_tests
    return TestResult(passed=passed, summary=summary, command=command, output=output, found_tests=found_tests)
