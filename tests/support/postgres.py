"""A real Postgres server in a temporary folder. It listens only on a socket in that folder."""

import itertools
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import psycopg
from langgraph.checkpoint.postgres import PostgresSaver

FAST = {"fsync": "off", "synchronous_commit": "off", "full_page_writes": "off", "autovacuum": "off"}


def find_binaries():
    on_path = shutil.which("initdb")
    debian = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"), key=lambda path: float(path.parts[-3]))
    return Path(on_path).resolve().parent if on_path else debian[-1].parent if debian else None


class PostgresServer:
    """The role `postgres` is trusted, and every other one needs its password."""

    def __init__(self, settings=FAST, kept_in=None):
        """With `kept_in`, the data stays in that folder, and a later server there goes on with it."""
        self.folder, self._is_kept = kept_in or Path(tempfile.mkdtemp(prefix="pg-")), kept_in is not None
        self._user = "postgres" if os.geteuid() == 0 else None  # the server will not run as root
        self._numbers = itertools.count()
        if not (self.folder / "data").exists():
            self._create(settings)
        self._run("pg_ctl", "start", "--wait", f"--log={self.folder / 'log'}")
        self.admin = psycopg.connect(self.url("postgres"), autocommit=True)

    def _create(self, settings):
        self.folder.mkdir(parents=True, exist_ok=True)
        if self._user:
            shutil.chown(self.folder, self._user)
        # Like most real databases, it does not sort text as bytes.
        language = ("--locale=C", "--locale-provider=icu", "--icu-locale=en-US", "--encoding=UTF8")
        self._run("initdb", "--no-sync", "--username=postgres", "--auth=trust", *language)
        (self.folder / "data/pg_hba.conf").write_text("local all postgres trust\nlocal all all scram-sha-256\n")
        settings = {**settings, "listen_addresses": "", "port": 5432, "unix_socket_directories": self.folder}
        with (self.folder / "data/postgresql.conf").open("a") as file:
            file.writelines(f"{name} = '{value}'\n" for name, value in settings.items())

    def url(self, database, login="postgres"):
        return f"postgresql://{login}@/{database}?host={self.folder}&port=5432"

    def create_database(self):
        name = f"db{next(self._numbers)}"
        self.admin.execute(f"CREATE DATABASE {name}")
        return name

    def _run(self, program, *arguments):
        command = [find_binaries() / program, f"--pgdata={self.folder / 'data'}", *arguments]
        result = subprocess.run(command, user=self._user, cwd=self.folder, capture_output=True, text=True)
        assert result.returncode == 0, result.stdout + result.stderr

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.admin.close()
        self._run("pg_ctl", "stop", "--mode=fast" if self._is_kept else "--mode=immediate")
        if not self._is_kept:
            shutil.rmtree(self.folder)


class PostgresDatabase:
    """`location` is what the explorer is given, and `saver` is what the application uses."""

    def __init__(self, server, saver_class=PostgresSaver):
        self.server, self.name = server, server.create_database()
        self.location = server.url(self.name)
        self.connection = psycopg.connect(self.location, autocommit=True)
        self.saver = saver_class(self.connection)
        self.saver.setup()

    def execute(self, sql, *parameters):
        """Takes `?` for a parameter, as SQLite does."""
        with self.saver.lock:
            cursor = self.connection.execute(sql.replace("%", "%%").replace("?", "%s"), parameters)
            return cursor.fetchall() if cursor.description else []

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.connection.close()
        self.server.admin.execute(f"DROP DATABASE {self.name} WITH (FORCE)")
