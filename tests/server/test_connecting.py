"""What is sent, and what is said when the URL is wrong. The other end is a plain web server on loopback."""

import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from explorer.history.checkpoint import Checkpoint
from explorer.storage.server.client import _events
from explorer.storage.server.joins import Due
from explorer.storage.server.replies import Place, StateRecord
from explorer.storage.server.rows import row_of
from explorer.storage.server.snapshots import Snapshot

SECRET = "hunter2-hunter2"


@pytest.fixture
def web():
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.rfile.read(int(self.headers.get("Content-Length", 0)))
            server.seen.append((self.path, {name.lower(): value for name, value in self.headers.items()}))
            status, headers, body = server.reply
            self.send_response(status)
            for name, value in {**headers, "Content-Length": len(body)}.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body)

        do_POST = do_GET

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.seen, server.reply, server.url = [], (404, {}, b""), f"http://127.0.0.1:{server.server_port}"
        serving = threading.Thread(target=server.serve_forever, args=(0.01,))
        serving.start()
        yield server
        server.shutdown()
        serving.join()


def test_no_key_of_the_environment_is_sent_unasked(web, cli, monkeypatch):
    for name in ("LANGSMITH_API_KEY", "LANGGRAPH_API_KEY", "LANGCHAIN_API_KEY"):
        monkeypatch.setenv(name, SECRET)
    monkeypatch.setenv("HTTP_PROXY", web.url)  # through a proxy, a path would be a whole URL
    assert "is no Agent Server" in cli.refusal("threads", web.url)
    assert [path for path, _ in web.seen] == ["/info", "/threads/search"] and SECRET not in repr(web.seen)
    cli.refusal("threads", f"{web.url.replace('//', '//ada:pw@')}/api/#X-Api-Key=env:LANGSMITH_API_KEY&X-Team=a%26b")
    path, headers = web.seen[-1]
    assert (path, headers["x-api-key"], headers["x-team"]) == ("/api/threads/search", SECRET, "a&b")
    assert headers["authorization"] == "Basic YWRhOnB3"


def test_a_redirect_is_not_followed(web, cli):
    web.reply = 307, {"Location": f"{web.url}/elsewhere?key={SECRET}"}, b""
    refusal = cli.refusal("threads", f"{web.url}#x-api-key={SECRET}")
    assert "No redirect is followed" in refusal and SECRET not in refusal and len(web.seen) == 1


def test_a_web_page_and_a_stopped_server_are_named(web, cli):
    web.reply = 200, {}, b"<html>"
    assert "as an Agent Server does" in cli.refusal("threads", web.url)
    web.shutdown()
    web.server_close()
    refusal = cli.refusal("threads", web.url.replace("//", f"//ada:{SECRET}@"))
    assert "cannot be reached" in refusal and SECRET not in refusal


@pytest.mark.parametrize(
    ("location", "cause"),
    [
        ("http://#x-api-key={secret}", "host or port"),
        ("http://ada:{secret}/x@{host}", "host or port"),
        ("http://{host}?api_key={secret}", "takes no query"),
        ("http://{host}/studio/?baseUrl=http://{host}", "Studio"),
        ("http://{host}#{secret}", "NAME=VALUE"),
        ("http://{host}#x-api-key={secret}%0Ax", "cannot send"),
        ("http://{host}#x-api-key=env:NOT_SET_ANYWHERE", "not set"),
        ("{host}#x-api-key={secret}", "begin it with http://"),
        ("{host}", "begin it with http://"),
    ],
)
def test_a_mistyped_url_is_refused_without_its_key(web, cli, location, cause):
    refusal = cli.refusal("threads", location.format(host=web.url.removeprefix("http://"), secret=SECRET))
    assert cause in refusal and SECRET not in refusal and not web.seen


def test_a_misplaced_url_is_not_repeated_with_its_key(web, cli):
    assert SECRET not in cli("threads", "a.db", f"{web.url}#Authorization=Bearer {SECRET}").output


def test_events_are_whole_however_the_stream_is_cut():
    stream = ': beat\r\n\r\nevent: a|b\r\ndata: {"text": "x\u2028é"}\r\n\r\nevent: end\ndata: 1\n\n'.encode()
    for size in (1, 7, len(stream)):
        chunks = (stream[start : start + size] for start in range(0, len(stream), size))
        assert list(_events(chunks)) == [("a|b", {"text": "x\u2028é"}), ("end", 1)]


def test_aegras_times_are_not_taken_for_those_of_javascript():
    snapshot = Snapshot(StateRecord(Place("1"), created_at="2027-01-02T17:13:47.034080Z"))
    checkpoint = Checkpoint(row_of("t", "", snapshot, Due([], True), [], "idle", {}))
    assert (checkpoint.ts, checkpoint.is_javascript) == ("2027-01-02T17:13:47.034080+00:00", False)
