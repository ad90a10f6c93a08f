"""The command that installs packages into an interpreter's environment."""

import shlex
from pathlib import Path


def install_command(python: str, *arguments: str) -> str:
    installer = ["uv", "pip", "install", "--python", python] if _is_uvs(python) else [python, "-m", "pip", "install"]
    return shlex.join([*installer, *arguments])


def _is_uvs(python: str) -> bool:
    """An environment that uv made has no pip."""
    settings = Path(python).parent.parent / "pyvenv.cfg"
    return settings.is_file() and any(line.startswith(b"uv =") for line in settings.read_bytes().splitlines())
