"""The project in tests/server/project on a real `langgraph dev`, whose custom auth wants a token."""

import shutil
import time
import uuid
from contextlib import contextmanager
from pathlib import Path

import langchain

from tests.support.dev_server import dev_server

PROJECT = Path(__file__).parents[1] / "server/project"
TOKEN = "open-sesame-1234"


class Served:
    def __init__(self, server, folder):
        self.ask, self.url, self.folder = server.ask, server.url, folder
        self.location = f"{server.url}#Authorization=Bearer {TOKEN}"
        server.headers["Authorization"] = f"Bearer {TOKEN}"

    def start(self, graph, given, *, wait=True, **options):
        """Runs a new thread as an application would, and returns its id."""
        thread_id = str(uuid.uuid4())
        self.ask("/threads", thread_id=thread_id)
        self.run(thread_id, graph, wait=wait, input=given, **options)
        return thread_id

    def run(self, thread_id, graph, *, wait=True, **options):
        self.ask(f"/threads/{thread_id}/runs{'/wait' * wait}", assistant_id=graph, **options)
        if wait:
            until(lambda: self.status(thread_id) != "busy")

    def chat(self, text):
        return self.start("agent", {"messages": [{"role": "user", "content": text}]})

    def status(self, thread_id):
        return self.ask(f"/threads/{thread_id}")["status"]

    def values(self, thread_id):
        return self.ask(f"/threads/{thread_id}/state")["values"]

    def history(self, thread_id):
        return self.ask(f"/threads/{thread_id}/history", limit=1000)


def until(condition):
    deadline = time.monotonic() + 120
    while not (found := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)
    return found


@contextmanager
def served(folder):
    shutil.copytree(PROJECT, folder, ignore=shutil.ignore_patterns("__pycache__"), dirs_exist_ok=True)
    # For `create_agent`, which the server's environment may lack. It has all that the package imports.
    (folder / "langchain").symlink_to(Path(langchain.__file__).parent)
    with dev_server(folder) as server:
        yield Served(server, folder)
