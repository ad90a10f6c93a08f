"""Notices that the application has patched a module, which a library that it imports next may bind."""

import sys
from typing import Any


class Patches:
    def __init__(self) -> None:
        self._modules = dict(sys.modules)
        self._contents: dict[str, dict[str, Any]] = {}

    def add(self, module: str) -> None:
        if module not in self._contents and module in sys.modules:
            self._contents[module] = dict(getattr(sys.modules[module], "__dict__", {}))

    def accept(self) -> None:
        """What a library changes as it is imported, it changes when it is preloaded too."""
        names, self._modules, self._contents = list(self._contents), dict(sys.modules), {}
        for name in names:
            self.add(name)

    def are_made(self) -> bool:
        pairs = [(then, getattr(sys.modules.get(name), "__dict__", {})) for name, then in self._contents.items()]
        # Only code counts: a module's own functions rebind its caches and settings all the time.
        return (
            any(callable(value) and now.get(key) is not value for then, now in pairs for key, value in then.items())
            or not self._modules.items() <= sys.modules.items()
        )
