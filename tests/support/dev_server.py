"""A real `langgraph dev` on loopback. `python -m tests.support.dev_server` records tests/data/dev_project anew."""

import json
import os
import pickle
import shutil
import signal
import socket
import subprocess
import tempfile
import threading
import time
import urllib.request
from contextlib import contextmanager, suppress
from pathlib import Path

from langgraph.checkpoint.memory import InMemorySaver

from tests.support.releases import FULL, python_of

PROJECT = Path(__file__).parents[1] / "data/dev_project"
DONE, FAILED, ASKING, CHAT = THREADS = [f"00000000-0000-4000-8000-00000000000{n}" for n in range(1, 5)]
_QUIET = {"LANGGRAPH_CLI_NO_ANALYTICS": "1", "LANGGRAPH_NO_VERSION_CHECK": "true", "LANGSMITH_TRACING": "false"}


class Server:
    def __init__(self, port):
        self.url, self.headers = f"http://127.0.0.1:{port}", {"Content-Type": "application/json"}

    def ask(self, path, **body):
        data = json.dumps(body).encode() if body else None
        request = urllib.request.Request(self.url + path, data, self.headers)
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request, timeout=60) as response:
            return json.load(response)

    def run(self, thread_id, graph, state, **options):
        self.ask("/threads", thread_id=thread_id)
        self.ask(f"/threads/{thread_id}/runs/wait", assistant_id=graph, input=state, **options)

    def run_all(self):
        self.run(DONE, "orders", {"item": "tea", "count": 3}, context={"name": "ada", "address": {"city": "Bath"}})
        self.run(FAILED, "returns", {"item": "jam", "count": 0}, context={"name": "bo", "address": {"city": "Oslo"}})
        self.run(ASKING, "review", {"item": "oil"})
        self.run(CHAT, "chat", {"messages": [{"role": "user", "content": "Where is my parcel?"}]})

    def answers(self, threads=THREADS):
        """What the server says of each thread."""
        return {
            thread_id: {
                "status": self.ask(f"/threads/{thread_id}")["status"],
                "history": [
                    {key: state[key] for key in ("checkpoint_id", "next", "values")}
                    for state in self.ask(f"/threads/{thread_id}/history", limit=100)
                ],
            }
            for thread_id in threads
        }


@contextmanager
def dev_server(folder):
    """Leaving it stops the server as Ctrl-C does, which saves its files."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    program = Path(python_of(FULL)).with_name("langgraph")
    command = [program, "dev", "--no-browser", "--no-reload", "--host", "127.0.0.1", "--port", str(port)]
    variables = {"PATH": os.environ["PATH"], **_QUIET}  # and none of the user's keys
    with tempfile.TemporaryFile("w+") as log:
        process = subprocess.Popen(command, cwd=folder, env=variables, stdout=log, stderr=log)
        try:
            server, deadline = Server(port), time.monotonic() + 180
            while True:
                with suppress(OSError):
                    server.ask("/ok")
                    break
                if process.poll() is not None or time.monotonic() > deadline:
                    log.seek(0)
                    raise AssertionError(f"langgraph dev did not start:\n{log.read()}")
                time.sleep(0.1)
            yield server
            process.send_signal(signal.SIGINT)
            process.wait(60)
        finally:
            process.kill()
            process.wait()


def save(path, value):
    """As the server does: protocol 2, through a rename."""
    temporary = path.with_suffix(".tmp")
    temporary.write_bytes(pickle.dumps(value, 2))
    temporary.replace(path)


class FolderSaver(InMemorySaver):
    """The server's saver is an InMemorySaver whose dicts it pickles. This one does so after every write."""

    def __init__(self, project):
        super().__init__()
        self.folder, self._lock = project / ".langgraph_api", threading.Lock()
        self.folder.mkdir()
        self._saving(lambda: None)

    def put(self, *arguments):
        return self._saving(super().put, *arguments)

    def put_writes(self, config, writes, task_id, task_path=""):
        return self._saving(super().put_writes, config, writes, task_id, task_path)

    def _saving(self, write, *arguments):
        with self._lock:
            result = write(*arguments)
            tables = (self.storage, self.writes, self.blobs, self.transcripts, self.transcript_entries)
            for number, table in enumerate(tables, 1):
                save(self.folder / f".langgraph_checkpoint.{number}.pckl", dict(table))
            return result


def copy_of_project(folder, *, recorded=True):
    left_out = ["__pycache__", *([] if recorded else [".langgraph_api"])]
    return Path(shutil.copytree(PROJECT, folder, ignore=shutil.ignore_patterns(*left_out)))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        project = copy_of_project(Path(scratch, "project"), recorded=False)
        with dev_server(project) as running:
            running.run_all()
            (PROJECT / "answers.json").write_text(json.dumps(running.answers()) + "\n")
        shutil.copytree(project / ".langgraph_api", PROJECT / ".langgraph_api", dirs_exist_ok=True)
