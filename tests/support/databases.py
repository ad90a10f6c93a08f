import sqlite3

from langgraph.checkpoint.sqlite import SqliteSaver


def config(thread_id="t", **configurable):
    return {"configurable": {"thread_id": thread_id, **configurable}}


class SqliteDatabase:
    """`location` is what the explorer is given, and `saver` is what the application uses."""

    def __init__(self, path):
        self.location = str(path)
        self.connection = sqlite3.connect(path, check_same_thread=False)
        self.connection.execute("PRAGMA synchronous=OFF")
        self.saver = SqliteSaver(self.connection)
        self.saver.setup()

    def execute(self, sql, *parameters):
        with self.connection:
            return self.connection.execute(sql, parameters).fetchall()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.connection.close()
