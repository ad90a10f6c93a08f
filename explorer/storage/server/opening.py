"""Opens the URL of an Agent Server."""

from typing import TYPE_CHECKING

from explorer.errors import SetupProblem
from explorer.installing import extra_command
from explorer.storage.server.address import parse_address

if TYPE_CHECKING:
    from explorer.storage.server.store import ServerStore


def open_location(location: str) -> "ServerStore":
    address = parse_address(location)
    try:
        import httpx  # noqa: F401
    except ImportError:
        raise SetupProblem(f"A server's URL needs the `server` extra. Run: {extra_command('server')}") from None
    from explorer.storage.server.store import ServerStore

    return ServerStore(location, address)
