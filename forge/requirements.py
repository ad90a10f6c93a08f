"""What Forge needs beyond its package's dependencies, which are few so that installing upgrades no application."""

import os
import shlex
import sys
from importlib.util import find_spec

from forge.errors import RefusedError


def require_posix() -> None:
    if not hasattr(os, "killpg"):
        system = "Windows" if sys.platform == "win32" else sys.platform
        raise RefusedError(f"Forge is not supported on {system}: it needs Linux, macOS or WSL.")


def require_langgraph() -> None:
    """Without the serializer's allowlist, opening a thread would call any class that the file names."""
    if find_spec("langgraph.checkpoint.serde._msgpack") is None:
        upgrade = _install_command(
            "langgraph>=1.1", "langgraph-checkpoint>=4.0.1", "langgraph-checkpoint-sqlite>=3.0.3"
        )
        raise RefusedError(
            "Forge needs langgraph-checkpoint 4.0.1 or newer. To leave this environment as it is, install Forge "
            f"apart, with `uv tool install .` in forge-explorer's folder. To upgrade it, run: {upgrade}"
        )


def require_ollama(model: str) -> None:
    if find_spec("langchain_ollama") is None:
        raise RefusedError(f"The model {model} needs the `ollama` extra. Run: {_install_command('langchain-ollama')}")


def _install_command(*packages: str) -> str:
    """The environments that uv makes have no pip."""
    python = sys.executable
    command = [python, "-m", "pip", "install"] if find_spec("pip") else ["uv", "pip", "install", "--python", python]
    return shlex.join([*command, *packages])
