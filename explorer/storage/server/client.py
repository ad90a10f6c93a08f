"""Requests to the server, and what their failures mean."""

import json
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cached_property
from typing import Any, TypeVar
from urllib.parse import quote

import httpx
import msgspec

from explorer.errors import CannotRead
from explorer.storage.server.address import HOW_TO_SIGN_IN, Address
from explorer.worker.conventions import MASK

S = TypeVar("S")
T = TypeVar("T")

AT_ONCE = 8
MAX_REPLY_BYTES = 256 * 2**20
_TIMEOUT = httpx.Timeout(120, connect=10)
_RUN_TIMEOUT = httpx.Timeout(120, connect=10, read=None)  # a node may be silent for any time
_DETAIL_LENGTH = 400


class Declined(CannotRead):
    """The server answered with an error."""

    def __init__(self, cause: str, status: int, detail: str) -> None:
        super().__init__(cause)
        self.status, self.detail = status, detail


def thread_path(thread_id: str, *more: str) -> str:
    # Dots are escaped too, or the id `..` would name another endpoint.
    return "/".join(("/threads", quote(thread_id, safe="", errors="replace").replace(".", "%2E"), *more))


def each_at_once(work: Callable[[S], T], items: Iterable[S]) -> list[T]:
    """In order. Most of a request's time is spent waiting."""
    if len(items := list(items)) < 2:
        return list(map(work, items))
    with ThreadPoolExecutor(AT_ONCE) as pool:
        return list(pool.map(work, items))


class Client:
    """Safe to share between threads. It sends no header but the address's, and follows no redirect."""

    def __init__(self, address: Address) -> None:
        self.address = address
        self._http: httpx.Client | None = None
        self._lock = threading.Lock()

    @cached_property
    def is_aegra(self) -> bool:
        """Aegra's API lacks some of the Agent Server's parameters, and one of its faults."""
        try:
            return bool(self.get("/info", dict[str, Any]).get("name") == "Aegra")
        except Declined:  # a deployment may turn that route off
            return False

    def get(self, path: str, shape: type[T], **query: Any) -> T:
        return self._read("GET", path, shape, params=query)

    def post(self, path: str, shape: type[T], **body: Any) -> T:
        return self._read("POST", path, shape, json=body)

    def tell(self, path: str) -> None:
        """A POST whose reply has no content."""
        with self._request("POST", path):
            pass

    @contextmanager
    def events(self, path: str, **body: Any) -> Iterator[Iterator[tuple[str, Any]]]:
        """Server-sent events, each with its name and its data. Entering raises if the server declines."""
        with self._request("POST", path, json=body, timeout=_RUN_TIMEOUT) as response:
            yield _events(response.iter_bytes())

    def close(self) -> None:
        with self._lock:
            http, self._http = self._http, None
        if http:
            http.close()

    def _read(self, method: str, path: str, shape: type[T], **options: Any) -> T:
        with self._request(method, path, **options) as response:
            data = self._content(response)
        try:
            return msgspec.json.decode(data, type=shape)
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
            raise CannotRead(f"{self.address.url} does not answer {path} as an Agent Server does.") from None

    @contextmanager
    def _request(self, method: str, path: str, **options: Any) -> Iterator[httpx.Response]:
        try:
            with self._connected().stream(method, self.address.url + path, **options) as response:
                if not response.is_success:
                    raise self._refusal(response)
                yield response
        except (httpx.HTTPError, httpx.InvalidURL, httpx.StreamError) as error:
            cause = self._masked(str(error) or type(error).__name__).rstrip(".")
            raise CannotRead(f"{self.address.url} cannot be reached: {cause}. Is the server running?") from None

    def _connected(self) -> httpx.Client:
        with self._lock:
            if self._http is None:
                # A proxy from the environment would get the key of a server on this machine.
                self._http = httpx.Client(
                    headers=self.address.headers, timeout=_TIMEOUT, trust_env=not self.address.is_loopback
                )
            return self._http

    def _content(self, response: httpx.Response) -> bytearray:
        data = bytearray()
        for chunk in response.iter_bytes():
            data += chunk
            if len(data) > MAX_REPLY_BYTES:
                raise CannotRead(f"A reply of {self.address.url} is over the limit of {MAX_REPLY_BYTES >> 20} MiB.")
        return data

    def _refusal(self, response: httpx.Response) -> CannotRead:
        url, status = self.address.url, response.status_code
        if response.has_redirect_location:
            target = response.url.join(response.headers["location"])
            to = self._masked(f"{target.scheme}://{target.netloc.decode()}")
            return CannotRead(f"{url} redirects to {to}. No redirect is followed: give the server's own URL.")
        detail = " ".join(self._masked(_detail(self._content(response))).split())[:_DETAIL_LENGTH].rstrip(".")
        said = f"{status} {detail or response.reason_phrase}"
        if status not in (401, 403):
            return Declined(f"{url} answered {said}.", status, detail)
        if self.address.headers:
            return Declined(
                f"{url} does not accept the {', '.join(self.address.headers)} given: {said}.", status, detail
            )
        return Declined(f"{url} wants a key, and none is sent unasked: {said}. {HOW_TO_SIGN_IN}", status, detail)

    def _masked(self, text: str) -> str:
        for secret in self.address.secrets:
            text = text.replace(secret, MASK)
        return text


def _detail(body: bytearray) -> str:
    """A schema's complaint goes on to quote the request, which may hold a secret, so that part is left out."""
    try:
        found = json.loads(body)
        detail = found.get("detail") or found.get("message") or ""
        return "; ".join(each["msg"] for each in detail) if isinstance(detail, list) else detail.partition("\n\n")[0]
    except (ValueError, AttributeError, LookupError, TypeError):
        return ""


def _events(chunks: Iterable[bytes]) -> Iterator[tuple[str, Any]]:
    """Splits at line feeds alone. A reader of text lines would also split at a U+2028 inside the JSON."""
    name, data, unfinished = "", b"", list[bytes]()
    for chunk in chunks:
        unfinished.append(chunk)
        if b"\n" not in chunk:
            continue
        *lines, rest = b"".join(unfinished).split(b"\n")
        unfinished = [rest]
        for line in lines:
            field, _, value = line.rstrip(b"\r").partition(b":")
            if field == b"event":
                name = value.strip().decode(errors="replace")
            elif field == b"data":
                data += value
            elif not line.strip() and data:
                yield name, json.loads(data)
                data = b""
