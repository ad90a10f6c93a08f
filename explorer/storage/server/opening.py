"""Opens the URL of an Agent Server."""

from typing import TYPE_CHECKING

from explorer.errors import SetupProblem
from explorer.storage.server.address import parse_address

if TYPE_CHECKING:
    from explorer.storage.server.store import ServerStore


def open_location(location: str) -> "ServerStore":
    address = parse_address(location)
    try:
        import httpx  # noqa: F401
    except ImportError:
        raise SetupProblem(
            "A server's URL needs the `server` extra. In forge-explorer's folder, run: pip install '.[server]'"
        ) from None
    from explorer.storage.server.store import ServerStore

    return ServerStore(location, address)
