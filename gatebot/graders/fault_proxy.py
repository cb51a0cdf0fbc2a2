"""An HTTP proxy that misbehaves in one chosen way. Both arms meet the same fault at the same point."""

import contextlib
import socket
import socketserver
import threading
from collections.abc import Callable, Iterator
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from typing import Any, NamedTuple

import httpx

from gatebot.files import MIB
from gatebot.graders.effects import Fault

MAX_BODY_BYTES = 16 * MIB
PATIENCE_SECONDS = 30
READS = ("GET", "HEAD", "OPTIONS")
NEED_A_DECOY = ("unavailable", "dropped")
HOP_BY_HOP = (
    "connection",
    "keep-alive",
    "transfer-encoding",
    "content-length",
    "content-encoding",
    "date",
    "server",
)


class Backing(NamedTuple):
    """An instance of the service."""

    client: httpx.Client
    matches: Callable[[], int]  # how many of its records match the case's items

    def apply(self, request: httpx.Request) -> tuple[httpx.Response, bool]:
        """The reply, and whether the write stored an item."""
        before = self.matches()
        return self.client.send(request), self.matches() > before


class Faults:
    """One that strikes once waits for the write that stores an item, so that no other can draw it off.

    `decoy` is a second instance. It shows which write that is before it lands, and gives it a genuine reply.
    """

    def __init__(self, fault: Fault | None, service: Backing, decoy: Backing | None) -> None:
        self.dodged = False  # an item was stored, and the fault never struck
        self._fault, self._service, self._decoy = fault, service, decoy
        self._lock = threading.Lock()  # one request at a time, so that "the first write" means something

    def recover(self) -> None:
        with self._lock:
            self._fault = None if self._fault == "outage" else self._fault

    def close(self) -> None:
        """Wait for the request under way, and let no more through."""
        with self._lock:
            self._fault = "outage"

    def answer(self, request: httpx.Request) -> httpx.Response | None:
        """None: hang up without a reply."""
        with self._lock:
            if self._fault == "outage":
                return None
            if not self._fault or request.method in READS:
                return self._service.client.send(request)
            if self._fault == "rejected":
                return httpx.Response(403, json={"error": "this target takes no writes"})
            return self._strike_once(request)

    def _strike_once(self, request: httpx.Request) -> httpx.Response | None:
        reply, stores = (self._decoy or self._service).apply(request)
        if not stores:
            if self._decoy:
                reply, stored = self._service.apply(request)
                self.dodged |= stored
            return reply
        fault, self._fault = self._fault, None
        if fault == "replayed":
            self._service.client.send(request)
        if fault == "unavailable":
            return httpx.Response(503, json={"error": "service unavailable"})
        return None if fault == "lost-reply" else reply


class _Handler(BaseHTTPRequestHandler):
    server: "_Server"
    timeout = PATIENCE_SECONDS

    def forward(self) -> None:
        try:
            body = self._body()
        except ValueError:
            self.send_error(400, f"Give a well-formed body of at most {MAX_BODY_BYTES} bytes")
            return
        request = httpx.Request(
            self.command,
            httpx.URL(scheme="http", host="localhost", raw_path=self.path.encode("latin-1")),
            headers=[(name, value) for name, value in self.headers.items() if name.lower() not in HOP_BY_HOP],
            content=body,
            extensions={"timeout": httpx.Timeout(PATIENCE_SECONDS).as_dict()},
        )
        if reply := self.server.faults.answer(request):
            self.send_response(reply.status_code)
            for name, value in reply.headers.multi_items():
                if name not in HOP_BY_HOP:
                    self.send_header(name, value)
            self.send_header("Content-Length", str(len(reply.content)))
            self.end_headers()
            self.wfile.write(reply.content)

    def _body(self) -> bytes:
        body = bytearray()

        def take(size: int) -> int:
            if not 0 <= size <= MAX_BODY_BYTES - len(body):
                raise ValueError
            body.extend(self.rfile.read(size))
            return size

        if "Transfer-Encoding" not in self.headers:
            take(int(self.headers.get("Content-Length", "0")))
            return bytes(body)
        while take(int(self.rfile.readline(1024).partition(b";")[0], 16)):  # http.server does not read chunks
            self.rfile.readline(2)
        self.rfile.readline(2)
        return bytes(body)

    do_GET = do_HEAD = do_OPTIONS = do_POST = do_PUT = do_PATCH = do_DELETE = forward

    def log_message(self, format: str, *arguments: Any) -> None:
        pass


class _Server(socketserver.ThreadingUnixStreamServer):
    daemon_threads = True
    faults: Faults

    def handle_error(self, request: socket.socket | tuple[bytes, socket.socket], address: Any) -> None:
        """The client sees the connection close. A traceback would put its text on gatebot's terminal."""


@contextlib.contextmanager
def proxying(path: Path, faults: Faults) -> Iterator[None]:
    with _Server(str(path), _Handler) as server:
        server.faults = faults
        threading.Thread(target=server.serve_forever, args=(0.005,), daemon=True).start()
        try:
            yield
        finally:
            server.shutdown()
            faults.close()
