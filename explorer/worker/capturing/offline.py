"""Keeps a test's step off the network, which also stops a model that is called without LangChain."""

import socket
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from .. import compat
from ..trying.runs import current_run


@contextmanager
def offline(refused: list[str]) -> Iterator[None]:
    """Adds each address that the code wants to `refused`."""

    def refuse(address: Any) -> OSError:
        refused.append(":".join(part.decode() if isinstance(part, bytes) else str(part) for part in address[:2]))
        if run := current_run.get():
            run.stop(f"It connects to {refused[-1]}.")
        # Clients clean up after an OSError, and some hang after anything else.
        return OSError(f"A captured step may not connect to {refused[-1]}")

    def guarded(connect: compat.Function) -> compat.Function:
        def call(self: socket.socket, address: Any) -> Any:
            if self.family in (socket.AF_INET, socket.AF_INET6):
                raise refuse(address)
            return connect(self, address)

        return call

    def look_up(host: Any, port: Any, *_: Any, **__: Any) -> Any:
        raise refuse((host, port))

    with ExitStack() as patches:
        for name in ("connect", "connect_ex"):
            patches.enter_context(compat.patched(socket.socket, name, guarded(getattr(socket.socket, name))))
        patches.enter_context(compat.patched(socket, "getaddrinfo", look_up))
        yield
