"""LangGraph's saver on Postgres. It sets no session state, which a pooler would hand on to the application."""

import select
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, nullcontext, suppress
from itertools import count
from typing import Any

import psycopg
from langgraph.checkpoint.base import empty_checkpoint
from langgraph.checkpoint.postgres import PostgresSaver
from langgraph.checkpoint.serde.base import SerializerProtocol
from psycopg.pq import TransactionStatus
from psycopg.rows import DictRow, dict_row, tuple_row

from ..conventions import ERROR, LOCKED
from ..errors import Refused, refusing
from .address import address
from .content import PLAIN
from .database import Saver, with_connection
from .uuid_tables import LACKS_TASK_PATH, read_uuids_as_text, with_task_path

Connection = psycopg.Connection[DictRow]

_HEARTBEAT = 0.5  # seconds
_RIGHTS = {
    "checkpoints": ("SELECT", "INSERT", "UPDATE"),
    "checkpoint_blobs": ("SELECT", "INSERT"),
    "checkpoint_writes": ("SELECT", "INSERT", "UPDATE"),
}
_PATIENCE = "SET LOCAL lock_timeout = '3s'"  # for this transaction only
_TRIES = 20  # once a node's result depends on it
_LOCK = f"LOCK TABLE {', '.join(_RIGHTS)} IN ROW EXCLUSIVE MODE"
"""What any write takes. Taken first, it can be tried again with nothing lost."""
_LOCKED = f"A checkpoint table cannot be used: {LOCKED}."


class _TransactingCursor(psycopg.Cursor[Any]):
    """A connection's `read_only` holds only inside a transaction, and the saver opens none."""

    def execute(self, *arguments: Any, **options: Any) -> Any:
        try:
            with self.connection.transaction():
                super().execute(_PATIENCE)
                return super().execute(*arguments, **options)
        except psycopg.errors.LockNotAvailable:
            raise Refused(_LOCKED, kind="CannotRead") from None


class _CursorWithTaskPath(_TransactingCursor):
    def execute(self, *arguments: Any, **options: Any) -> Any:
        return super().execute(with_task_path(arguments[0]), *arguments[1:], **options)


class _Reconnecting:
    """A connection that is opened anew after the server has ended it, as it does with one that sits idle."""

    def __init__(self, url: str, *, read_only: bool) -> None:
        self._url, self._read_only = url, read_only
        self._connection: Connection | None = None
        self.lock = threading.RLock()

    def get(self) -> Connection:
        with self.lock:
            if self._connection is None or _is_ended(self._connection):
                self.close()
                self._connection = _connect(self._url)
                if self._read_only:
                    self._connection.read_only, self._connection.cursor_factory = True, _TransactingCursor
                    read_uuids_as_text(self._connection)
                    if self._connection.execute(LACKS_TASK_PATH).fetchall():
                        self._connection.cursor_factory = _CursorWithTaskPath
            return self._connection

    def saver(self, serde: SerializerProtocol) -> Saver:
        saver = with_connection(PostgresSaver, self.get)(None, serde=serde)
        saver.lock = self.lock
        return saver  # type: ignore[no-any-return]

    def close(self) -> None:
        if self._connection:
            self._connection.close()


def _connect(url: str) -> Connection:
    return Connection.connect(url, autocommit=True, prepare_threshold=None, row_factory=dict_row)


def _is_ended(connection: Connection) -> bool:
    """Costs no round trip: between transactions, the server sends data only when it closes the connection."""
    if connection.closed:
        return True
    is_idle = connection.info.transaction_status == TransactionStatus.IDLE and not connection.info.pipeline_status
    return is_idle and bool(select.select([connection], [], [], 0)[0])


class Postgres:
    writes_table, value_column = "checkpoint_writes", "blob"

    def __init__(self, url: str) -> None:
        self._url = url
        self._reading, self._writing = _Reconnecting(url, read_only=True), _Reconnecting(url, read_only=False)
        self._latest = self._reading
        self._waiting: tuple[Callable[[str], None], threading.Event] | None = None
        self._reading.get()

    def reader(self, serde: SerializerProtocol) -> Saver:
        return self._reading.saver(serde)

    def writer(self, serde: SerializerProtocol) -> Saver:
        return self._writing.saver(serde)

    def query(self, sql: str, *parameters: object) -> list[tuple[Any, ...]]:
        with self._latest.lock, self._latest.get().cursor(row_factory=tuple_row) as cursor:
            cursor.execute(sql.replace("?", "%s"), parameters)
            return cursor.fetchall() if cursor.description else []

    @contextmanager
    def transaction(self, *, keep: bool = True) -> Iterator[None]:
        self._latest = self._writing
        try:
            with self._writing.lock, self._writing.get().transaction(force_rollback=not keep):
                self._lock_tables()
                yield
        except psycopg.errors.LockNotAvailable:
            self._waiting = None  # the run ends, and its last writes need not wait again
            raise Refused(_LOCKED, kind="CannotWrite") from None
        except psycopg.errors.InsufficientPrivilege as error:
            cause = f"Postgres says: {' '.join(str(error).split())}.{self._grants()}"
            raise Refused(cause, kind="CannotWrite") from None
        except psycopg.errors.DiskFull:
            raise Refused(
                "the disk of the Postgres server is full. Free some space, and try again.", kind="CannotWrite"
            ) from None
        except psycopg.Error as error:
            raise Refused(f"Postgres says: {' '.join(str(error).split())}", kind="CannotWrite") from None

    def _lock_tables(self) -> None:
        connection = self._writing.get()
        with suppress(psycopg.errors.LockNotAvailable) if self._waiting else nullcontext():
            connection.execute(f"{_PATIENCE}; SAVEPOINT unlocked; {_LOCK}")
            return
        assert self._waiting
        tell, cancelled = self._waiting
        tell("Another connection has locked a checkpoint table. The run waits for up to a minute.")
        for tries in count(2):
            if cancelled.is_set() or tries > _TRIES:
                raise psycopg.errors.LockNotAvailable
            with suppress(psycopg.errors.LockNotAvailable):
                connection.execute(f"ROLLBACK TO unlocked; {_LOCK}")
                return

    def wait_for_locks(self, tell: Callable[[str], None], cancelled: threading.Event) -> None:
        self._waiting = tell, cancelled

    def _grants(self) -> str:
        """The statements that give the user what a run needs, as words to append."""
        [(user,)] = self.query("SELECT quote_ident(current_user)")
        statements = []
        for table, rights in _RIGHTS.items():
            if lacking := [r for r in rights if self.query("SELECT has_table_privilege(?, ?)", table, r) != [(True,)]]:
                statements.append(f"GRANT {', '.join(lacking)} ON {table} TO {user};")
        return f" Its owner can allow it: {' '.join(statements)}" if statements else ""

    def prove_writable(self, thread_id: str) -> None:
        """The saver's own statements, rolled back, meet every right and row policy that the run's will."""
        saver, checkpoint = self.writer(PLAIN), empty_checkpoint()
        checkpoint["channel_values"]["trial"], checkpoint["channel_versions"]["trial"] = [], checkpoint["id"]
        with self.transaction(keep=False):
            stored = saver.put(address(thread_id), checkpoint, {}, checkpoint["channel_versions"])
            for _ in range(2):  # the second one replaces the first
                saver.put_writes(stored, [(ERROR, "trial")], checkpoint["id"])

    @contextmanager
    def claim(self, thread_id: str) -> Iterator[None]:
        with ExitStack() as held:
            with refusing("Nothing was written", kind="CannotWrite"):
                connection = held.enter_context(closing(_connect(self._url)))
                # At this level, a transaction that stays open keeps no snapshot, and so does not hold up vacuum.
                connection.execute("BEGIN ISOLATION LEVEL READ COMMITTED READ ONLY")
                held.callback(_release, connection)
                lock = "SELECT 1 WHERE pg_try_advisory_xact_lock(hashtextextended(%s, 0))"
                if not connection.execute(lock, [f"forge-explorer:{thread_id}"]).fetchone():
                    raise Refused(f"Another explorer is running the thread {thread_id}.", kind="ThreadBusy")
            ended = threading.Event()
            heart = threading.Thread(target=_keep_alive, args=(connection, ended), daemon=True)
            heart.start()
            held.callback(heart.join)
            held.callback(ended.set)
            yield

    def close(self) -> None:
        self._reading.close()
        self._writing.close()


def _keep_alive(connection: Connection, ended: threading.Event) -> None:
    """Servers and poolers end a transaction that is idle, and its lock with it."""
    with suppress(psycopg.Error):
        while not ended.wait(_HEARTBEAT):
            connection.execute("SELECT 1")


def _release(connection: Connection) -> None:
    """Closing would release the lock too, but only some time after the next action may have asked for it."""
    with suppress(psycopg.Error):
        connection.rollback()
