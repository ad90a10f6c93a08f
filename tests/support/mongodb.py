"""A real MongoDB server in a temporary folder. It listens only on loopback."""

import itertools
import os
import shutil
import socket
import subprocess
import tempfile
import time
from pathlib import Path

from pymongo import MongoClient


def find_mongod():
    return os.environ.get("MONGOD") or shutil.which("mongod")


class MongoServer:
    def __init__(self, *options):
        self.folder, self._numbers = Path(tempfile.mkdtemp(prefix="mongo-")), itertools.count()
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        self.host = f"127.0.0.1:{port}"
        place = [f"--dbpath={self.folder}", f"--logpath={self.folder / 'log'}", f"--port={port}", "--bind_ip=127.0.0.1"]
        lean = [
            "--nounixsocket",
            "--wiredTigerCacheSizeGB=0.25",
            "--setParameter=diagnosticDataCollectionEnabled=false",
        ]
        self._process = subprocess.Popen([find_mongod(), *place, *lean, *options], stdout=subprocess.DEVNULL)
        self.client = MongoClient(f"mongodb://{self.host}/?directConnection=true")
        try:
            self.client.admin.command("ping")
            if "--replSet" in options:
                self.client.admin.command("replSetInitiate")
                while not self.client.admin.command("hello")["isWritablePrimary"]:
                    time.sleep(0.05)
        except BaseException:
            self.__exit__()
            raise

    def new_name(self):
        return f"db{next(self._numbers)}"

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.client.close()
        self._process.kill()
        self._process.wait()
        shutil.rmtree(self.folder)


class MongoDatabase:
    """`location` is what the explorer is given, and `saver` is what the application uses."""

    def __init__(self, server, **options):
        from langgraph.checkpoint.mongodb import MongoDBSaver  # slow to import, and most tests do without

        self.server, self.name = server, server.new_name()
        self.location = f"mongodb://{server.host}/{self.name}"
        self.saver = MongoDBSaver(server.client, self.name, **options)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.server.client.drop_database(self.name)
