"""Tells the runner which libraries to keep imported, and which files to watch."""

from pathlib import Path

from ..protocol import FileUsed, Libraries
from ..wire import Wire
from . import sources
from .certificates import Certificates
from .files import FileUse
from .imports import Imports
from .stamps import stamp


class Reporter:
    def __init__(
        self, wire: Wire, files: FileUse, imports: Imports, certificates: Certificates, preloaded: Libraries | None
    ) -> None:
        self._wire, self._imports, self._certificates = wire, imports, certificates
        self._told: set[tuple[str, bool]] = set()
        files.listener = self._used
        imports.observe(preloaded, wire.start_anew)

    def graph_loaded(self) -> None:
        """Does not return if the preloaded libraries do not suit the graph."""
        if libraries := self._imports.finish():
            self._wire.send(libraries._replace(certificates=tuple(self._certificates.wanted)))

    def _used(self, path: str, is_written: bool) -> None:
        if (path, is_written) not in self._told and not sources.is_library(path):
            self._told.add((path, is_written))
            if not Path(path).is_dir():
                self._wire.send(FileUsed(path, stamp(path), is_written))
