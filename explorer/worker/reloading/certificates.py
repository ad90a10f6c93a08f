"""Makes TLS contexts ahead of time. Reading the certificates is most of what building a model's client takes."""

import os
import ssl
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from .. import compat
from ..scripts.user_code import user_code

_VARIABLES = ("SSL_CERT_FILE", "SSL_CERT_DIR", "SSLKEYLOGFILE")
_MOST = 8


class Certificates:
    def __init__(self) -> None:
        """Make it before any library is imported."""
        self.wanted: list[str | None] = []
        """The file of each context that was made while the graph loaded. None stands for the system's."""
        self._spare: list[tuple[object, ssl.SSLContext]] = []
        self._create = ssl.create_default_context
        compat.wrap(ssl, "create_default_context", self._handing_out)

    def prepare(self, files: list[str | None], remember: Callable[[str], None]) -> None:
        """Each is handed out once in a worker, so no two clients share one."""
        self.wanted.clear()
        for file in files[:_MOST]:
            system = ssl.get_default_verify_paths()
            for path in filter(None, [file] if file else [system.cafile, system.capath]):
                remember(path)
            with suppress(OSError):
                self._spare.append((_key(file), self._create(cafile=file)))

    def _handing_out(self, create: compat.Function) -> compat.Function:
        def create_default_context(*arguments: Any, **options: Any) -> Any:
            given = {name: value for name, value in options.items() if value is not None}
            file = given.pop("cafile", None)
            is_plain = not (arguments or given) and (file is None or (isinstance(file, str) and file.startswith("/")))
            if is_plain and user_code.is_loading:
                self.wanted.append(file)
                for spare in self._spare:
                    if spare[0] == _key(file):
                        self._spare.remove(spare)
                        return spare[1]
            return create(*arguments, **options)

        return create_default_context


def _key(file: str | None) -> object:
    """All that a new context depends on. `truststore` replaces the class."""
    return file, ssl.SSLContext, [os.environ.get(name) for name in _VARIABLES]
