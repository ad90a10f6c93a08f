"""Finds the URL that reaches the same tables as a live saver does: its server, login, schema and role."""

import re
from typing import Any
from urllib.parse import quote, urlencode

import psycopg
from psycopg.pq import TransactionStatus
from psycopg.rows import tuple_row

from explorer.errors import CannotRead
from explorer.storage.awaiting import blocks_its_loop, is_current, resolved, wait_for

# What the application chose with SET, which no connection parameter shows.
_SESSION = """
SELECT name, setting FROM pg_settings WHERE name = 'search_path' AND source = 'session'
UNION ALL SELECT 'role', current_setting('role') WHERE current_setting('role') <> 'none'
"""


def url_of_saver(saver: Any) -> str:
    source, loop = saver.conn, getattr(saver, "loop", None)
    try:
        if not isinstance(source, psycopg.BaseConnection):
            return wait_for(_url_of_pool(source))
        if is_current(loop) and saver.conn.lock.locked():  # by a task that cannot go on while we wait
            raise blocks_its_loop(saver)
        return wait_for(_url_of_connection(source), loop)
    except psycopg.Error as error:
        cause = str(error).partition("\n")[0].rstrip(".")
        raise CannotRead(
            f"The {type(saver).__name__}'s connection cannot be used: {cause}. Give the database's URL instead."
        ) from None


async def _url_of_pool(pool: Any) -> str:
    """Connects as the pool would. Borrowing a connection could wait for the application, or make it wait."""
    conninfo, options = [await resolved(one() if callable(one) else one) for one in (pool.conninfo, pool.kwargs)]
    connection = await resolved(pool.connection_class.connect(conninfo or "", **(options or {})))
    try:
        if pool._configure:  # it may set the schema, and the pool has no public name for it
            await resolved(pool._configure(connection))
        return await _url_of_connection(connection)
    finally:
        await resolved(connection.close())


async def _url_of_connection(connection: Any) -> str:
    begins_transaction = not connection.autocommit and connection.info.transaction_status == TransactionStatus.IDLE
    cursor = connection.cursor(row_factory=tuple_row)
    await resolved(cursor.execute(_SESSION, prepare=False))
    session = await resolved(cursor.fetchall())
    await resolved(cursor.close())
    if begins_transaction:
        await resolved(connection.commit())
    info = connection.info
    settings = {"host": info.host, **info.get_parameters()}
    for name, value in session:
        escaped = re.sub(r"[\s\\]", r"\\\g<0>", value)
        settings["options"] = f"{settings.get('options', '')} -c{name}={escaped}".strip()
    login = ":".join(quote(part, safe="") for part in (info.user, info.password) if part)
    query = urlencode({key: value for key, value in settings.items() if key not in ("user", "dbname")}, quote_via=quote)
    return f"postgresql://{login}@/{quote(info.dbname, safe='')}?{query}"
