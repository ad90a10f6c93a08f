"""Opens a database, by its URL or from the saver that uses it."""

from typing import Any

from pymongo.errors import PyMongoError
from pymongo.uri_parser import parse_userinfo, split_hosts, split_options

from explorer.errors import BadInput, CannotRead
from explorer.storage.mongodb.server import Server
from explorer.storage.mongodb.store import MongoStore
from explorer.worker.saving.mongodb_url import Place, place_of

# pymongo's own message may quote the part that it could not read, which is often the password.
_UNREADABLE = (
    "The MongoDB URL cannot be read. Percent-encode any of @ : / ? % in its password, and use only MongoDB's options"
    " and db_name, checkpoint_collection_name, writes_collection_name and store_collection_name."
)
_NO_PART_OF_THE_ADDRESS = {"host", "document_class", "tz_aware", "connect", "type_registry", "driver", "appname"}


def open_location(location: str) -> MongoStore:
    try:
        place = place_of(location)
        split_hosts(place.server.partition("://")[2].rpartition("@")[2])
        if ":" in (login := place.url.partition("://")[2].rpartition("@")[0]):
            parse_userinfo(login)
        if place.options:
            split_options(place.options)  # the client would only warn of a mistyped one
    except (ValueError, TypeError, PyMongoError):
        raise BadInput(_UNREADABLE) from None
    except OSError as error:
        raise BadInput(f"A file that the MongoDB URL names cannot be read: {error.strerror}.") from None
    server = Server(place)
    try:
        _check_collections(server)
    except BaseException:
        server.close()
        raise
    return MongoStore(server, place.location)


def open_saver(saver: Any) -> MongoStore:
    """Reads through the saver's client, unless a URL says all that the client was given."""
    names = saver.db.name, saver.checkpoint_collection.name, saver.writes_collection.name
    given = {key: value for key, value in getattr(saver.client, "_init_kwargs", {}).items() if value is not None}
    if "://" in str(url := given.get("host")) and isinstance(url, str) and given.keys() <= _NO_PART_OF_THE_ADDRESS:
        return open_location(Place(*place_of(url)[:2], *names).location)
    return MongoStore(Server(Place(type(saver).__name__, "", *names), saver.db), None)


def _check_collections(server: Server) -> None:
    place = server.place
    found = server.collection_names()
    if found == [place.store_collection_name]:
        return
    for parameter in ("checkpoint_collection_name", "writes_collection_name"):
        if (name := getattr(place, parameter)) not in found:
            has = f"It has {', '.join(sorted(found)[:10])}." if found else "It is empty, or does not exist."
            raise CannotRead(
                f"{server.name} has no collection {name}. {has} Give the names that your MongoDBSaver has, as in"
                f" ?db_name=checkpointing_db&{parameter}=NAME."
            )
    with server.reading():
        sample = server.checkpoints.find_one({}, {"checkpoint_id": 1, "type": 1})
    if sample and not {"checkpoint_id", "type"} <= sample.keys():
        raise CannotRead(
            f"The collection {place.checkpoint_collection_name} of {server.name} does not hold LangGraph's checkpoints."
            " Name the one that does with ?checkpoint_collection_name=NAME."
        )
