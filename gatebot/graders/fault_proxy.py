"""An HTTP proxy that injects one chosen fault. Both arms meet the same fault at the same point."""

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
from gatebot.graders.effects_scores import Fault

MAX_BODY_BYTES = 16 * MIB
REQUEST_TIMEOUT_SECONDS = 30
READ_METHODS = ("GET", "HEAD", "OPTIONS")
# These faults keep a write from the service, so the write must be recognised before it gets there.
FAULTS_NEEDING_DECOY = ("unavailable", "dropped")
# These describe one connection or one encoding of the body, so the proxy does not pass them on.
UNFORWARDED_HEADERS = (
    "connection",
    "keep-alive",
    "transfer-encoding",
    "content-length",
    "content-encoding",
    "date",
    "server",
)


class ServiceInstance(NamedTuple):
    """An instance of the service behind the proxy."""

    client: httpx.Client
    count_matches: Callable[[], int]  # how many of its records match the case's items

    def send_write(self, request: httpx.Request) -> tuple[httpx.Response, bool]:
        """Send a write. Return the reply, and whether the write stored one of the case's items."""
        matches_before = self.count_matches()
        reply = self.client.send(request)
        return reply, self.count_matches() > matches_before


class FaultInjector:
    """Decides what happens to each request that reaches the proxy.

    A fault that happens once waits for the first write that stores an item, so that no other write can use it up.
    `decoy` is a second instance of the service. Writes go there first, which shows whether one would store an item
    and gives a real reply for it.
    """

    def __init__(self, fault: Fault | None, service: ServiceInstance, decoy: ServiceInstance | None) -> None:
        # Whether the service stored an item that the decoy did not, so that the fault missed that write.
        self.missed_write = False
        self._fault = fault
        self._service = service
        self._decoy = decoy
        self._lock = threading.Lock()  # one request at a time, so that "the first write" means something

    def recover(self) -> None:
        """End the outage, if that is the fault."""
        with self._lock:
            if self._fault == "outage":
                self._fault = None

    def close(self) -> None:
        """Wait for the request under way, and let no more through."""
        with self._lock:
            self._fault = "outage"

    def answer(self, request: httpx.Request) -> httpx.Response | None:
        """Return the reply for the client, or None to close its connection without one."""
        with self._lock:
            if self._fault == "outage":
                return None
            if not self._fault or request.method in READ_METHODS:
                return self._service.client.send(request)
            if self._fault == "rejected":
                return httpx.Response(403, json={"error": "this target takes no writes"})
            return self._answer_write(request)

    def _answer_write(self, request: httpx.Request) -> httpx.Response | None:
        """Pass a write on, unless it is the one that the fault is waiting for."""
        first_instance = self._decoy or self._service
        reply, stored_item = first_instance.send_write(request)
        if stored_item:
            return self._inject_once(request, reply)
        if self._decoy:
            reply, stored_item = self._service.send_write(request)
            if stored_item:
                self.missed_write = True
        return reply

    def _inject_once(self, request: httpx.Request, reply: httpx.Response) -> httpx.Response | None:
        fault = self._fault
        self._fault = None
        if fault == "lost-reply":
            return None
        if fault == "unavailable":
            return httpx.Response(503, json={"error": "service unavailable"})
        if fault == "replayed":
            self._service.client.send(request)
        return reply


class _ProxyHandler(BaseHTTPRequestHandler):
    server: "_ProxyServer"
    timeout = REQUEST_TIMEOUT_SECONDS

    def forward_request(self) -> None:
        try:
            body = self._read_body()
        except ValueError:
            self.send_error(400, f"Give a well-formed body of at most {MAX_BODY_BYTES} bytes")
            return
        reply = self.server.injector.answer(self._build_request(body))
        if reply is not None:
            self._send_reply(reply)

    do_GET = do_HEAD = do_OPTIONS = do_POST = do_PUT = do_PATCH = do_DELETE = forward_request

    def log_message(self, format: str, *arguments: Any) -> None:
        """Print nothing, where http.server would print each request."""

    def _build_request(self, body: bytes) -> httpx.Request:
        headers = [
            (name, value) for name, value in self.headers.items() if name.lower() not in UNFORWARDED_HEADERS
        ]
        return httpx.Request(
            self.command,
            httpx.URL(scheme="http", host="localhost", raw_path=self.path.encode("latin-1")),
            headers=headers,
            content=body,
            extensions={"timeout": httpx.Timeout(REQUEST_TIMEOUT_SECONDS).as_dict()},
        )

    def _send_reply(self, reply: httpx.Response) -> None:
        self.send_response(reply.status_code)
        for name, value in reply.headers.multi_items():
            if name not in UNFORWARDED_HEADERS:
                self.send_header(name, value)
        self.send_header("Content-Length", str(len(reply.content)))
        self.end_headers()
        self.wfile.write(reply.content)

    def _read_body(self) -> bytes:
        """Read the request's body. Raise ValueError if it is malformed or too large."""
        if "Transfer-Encoding" in self.headers:
            return self._read_chunks()
        size = int(self.headers.get("Content-Length", "0"))
        return self._read_bytes(size, MAX_BODY_BYTES)

    def _read_chunks(self) -> bytes:
        """Read a chunked body, which http.server does not do."""
        body = bytearray()
        while True:
            size_line = self.rfile.readline(1024)
            size = int(size_line.partition(b";")[0], 16)
            body += self._read_bytes(size, MAX_BODY_BYTES - len(body))
            self.rfile.readline(2)  # the line break after each chunk, the empty last one included
            if size == 0:
                return bytes(body)

    def _read_bytes(self, size: int, limit: int) -> bytes:
        if not 0 <= size <= limit:
            raise ValueError(f"{size} bytes is out of range")
        return self.rfile.read(size)


class _ProxyServer(socketserver.ThreadingUnixStreamServer):
    daemon_threads = True
    injector: FaultInjector

    def handle_error(self, request: socket.socket | tuple[bytes, socket.socket], address: Any) -> None:
        """Print nothing: a traceback would put the client's text on gatebot's terminal. The connection closes."""


@contextlib.contextmanager
def serve_proxy(path: Path, injector: FaultInjector) -> Iterator[None]:
    """Serve the proxy on a Unix socket at `path` for as long as the block runs."""
    with _ProxyServer(str(path), _ProxyHandler) as server:
        server.injector = injector
        threading.Thread(target=server.serve_forever, kwargs={"poll_interval": 0.005}, daemon=True).start()
        try:
            yield
        finally:
            server.shutdown()
            injector.close()
