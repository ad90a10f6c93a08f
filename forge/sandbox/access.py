"""What confined tests may reach, whichever tool confines them."""

import os
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from forge.sandbox.interpreter import Interpreter


@dataclass(frozen=True)
class Access:
    scratch: Path
    """Holds the copy, and is the one folder that may be written."""
    homes: frozenset[Path]
    """Hidden, but for what `readable` names in them."""
    readable: tuple[Path, ...]
    """Besides the system's own folders."""
    network: bool


def access_for(
    scratch: Path,
    repository: Path,
    python: Interpreter,
    environment: dict[str, str],
    *,
    network: bool,
    asked: Iterable[Path],
) -> Access:
    homes = _homes()

    def holds_a_home(path: Path) -> bool:
        return any(home.is_relative_to(real(path)) for home in homes)

    needed = [repository, *python.paths]
    for prefix in python.prefixes:
        # A Python that was installed straight into ~ or ~/.local shares that folder with the user's data.
        is_shared = holds_a_home(prefix) or prefix.name == ".local"
        needed += [prefix / "bin", prefix / "lib"] if is_shared else [prefix]
    searched = (Path(entry) for name in ("PATH", "LD_LIBRARY_PATH") for entry in environment.get(name, "").split(":"))
    needed += [folder for folder in searched if not any(real(folder).is_relative_to(home) for home in homes)]
    readable = [path for path in needed if path.is_absolute() and not holds_a_home(path)]
    return Access(scratch, homes, tuple(dict.fromkeys([*readable, *asked])), network)


def real(path: Path) -> Path:
    return Path(os.path.realpath(path))


def _homes() -> frozenset[Path]:
    import pwd  # Windows lacks it, and must get as far as the refusal

    names = [os.environ.get("HOME", "")]
    with suppress(KeyError):  # A container's user may have no entry.
        names.append(pwd.getpwuid(os.getuid()).pw_dir)
    return frozenset(real(Path(name)) for name in names if name and Path(name).is_dir()) - {Path("/")}
