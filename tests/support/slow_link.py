"""A proxy on loopback that stands for a distant Postgres server, and counts what crosses it."""

import contextlib
import queue
import socket
import threading
import time


class SlowLink:
    """Delays every byte by half the round trip, each way. It does not limit the bandwidth."""

    def __init__(self, server, round_trip=0.03):
        self._target, self._delay = str(server.folder / ".s.PGSQL.5432"), round_trip / 2
        self._listener = socket.create_server(("127.0.0.1", 0))
        self._lock, self._sockets, self._threads = threading.Lock(), [], []
        self.reset()
        self._start(self._accept)

    def url(self, database, login="postgres"):
        return f"postgresql://{login}@127.0.0.1:{self._listener.getsockname()[1]}/{database}"

    def reset(self):
        self.round_trips = 0
        """How often the server began to answer, on all connections together."""
        self.received = 0
        """The bytes that it sent."""

    def _start(self, work, *arguments):
        self._threads.append(threading.Thread(target=work, args=arguments, daemon=True))
        self._threads[-1].start()

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                client, server = self._listener.accept()[0], socket.socket(socket.AF_UNIX)
                self._sockets += [client, server]
                client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                server.connect(self._target)
                asked = threading.Event()
                for source, sink in ((client, server), (server, client)):
                    on_the_way = queue.Queue(256)
                    self._start(self._receive, source, on_the_way, asked, source is server)
                    self._start(self._deliver, sink, on_the_way, asked, sink is server)

    def _receive(self, source, on_the_way, asked, is_answer):
        with contextlib.suppress(OSError):
            while data := source.recv(2**18):
                if is_answer:
                    with self._lock:
                        self.received += len(data)
                        self.round_trips += asked.is_set()
                        asked.clear()
                on_the_way.put((time.monotonic() + self._delay, data))
        on_the_way.put(None)

    def _deliver(self, sink, on_the_way, asked, is_question):
        for due, data in iter(on_the_way.get, None):
            time.sleep(max(due - time.monotonic(), 0))
            if is_question:
                asked.set()
            with contextlib.suppress(OSError):
                sink.sendall(data)
        _shut(sink)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        _shut(self._listener)
        for each in self._sockets:
            _shut(each)
        for thread in self._threads:
            thread.join(5)
        for each in (self._listener, *self._sockets):
            each.close()


def _shut(connection):
    with contextlib.suppress(OSError):
        connection.shutdown(socket.SHUT_RDWR)
